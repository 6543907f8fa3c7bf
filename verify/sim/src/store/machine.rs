//! The simulated machine: a clock, a journal and a disk that fail on demand.

use std::cell::{Cell, RefCell};
use std::future::pending;

use ragfs_core::{Boot, Disk, Layout, Millis, Platform};

use super::scheduler::{Wait, Waits};

const SECTOR: usize = 512;
/// The journal's words that reach the disk together, in a power loss.
const JOURNAL_PAGE: usize = 8;

/// The chance that an operation on the disk goes wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Faults {
    /// A read returns an error.
    pub failed_reads: f64,
    /// A write or sync returns an error. A write leaves some sectors old, some new, and some garbage.
    pub failed_writes: f64,
    /// A write to a log succeeds, and changes nothing.
    pub lost_writes: f64,
}

#[derive(Clone, Default)]
struct Files {
    data: Vec<u8>,
    journal: Vec<u64>,
}

/// One machine with one data directory. A reference to it is the core's `Platform` and `Disk`.
pub struct Machine {
    pub(super) rng: RefCell<fastrand::Rng>,
    pub(super) waits: Waits,
    /// What goes wrong from now on.
    pub faults: Cell<Faults>,
    /// The files as the kernel has them.
    files: RefCell<Files>,
    /// The files as of the last sync.
    synced: RefCell<Files>,
    /// The stores and sectors that the process has left before it dies.
    fuse: Cell<Option<u64>>,
    /// The journal at its death. The code runs on to its next wait, but to no effect.
    last_journal: RefCell<Option<Vec<u64>>>,
    elapsed: Cell<Millis>,
    wall_at_zero: Cell<Millis>,
    boot_id: Cell<u128>,
}

impl Machine {
    /// A machine with empty files of the layout's size.
    pub fn new(seed: u64, layout: &Layout) -> Self {
        let files = Files {
            data: vec![0; layout.data_bytes() as usize],
            journal: vec![0; layout.journal_words()],
        };
        Self {
            rng: fastrand::Rng::with_seed(seed).into(),
            waits: Waits::new(layout.logs),
            faults: Cell::default(),
            synced: files.clone().into(),
            files: files.into(),
            fuse: Cell::default(),
            last_journal: RefCell::default(),
            elapsed: Cell::new(0),
            wall_at_zero: Cell::new(1 << 40),
            boot_id: Cell::new(1),
        }
    }

    /// Starts a new process on what the last one left.
    pub fn restart(&self) {
        self.fuse.set(None);
        if let Some(journal) = self.last_journal.take() {
            self.files.borrow_mut().journal = journal;
        }
    }

    pub(super) fn identity(&self) -> Boot {
        let mut rng = self.rng.borrow_mut();
        Boot { entropy: [rng.u64(..), rng.u64(..)], id: self.boot_id.get(), sector: SECTOR }
    }

    /// Kills the process after that many more journal words and disk sectors.
    pub fn kill_after(&self, steps: u64) {
        self.fuse.set(Some(steps));
    }

    /// Kills the process now.
    pub fn kill(&self) {
        self.last_journal.borrow_mut().get_or_insert_with(|| self.files.borrow().journal.clone());
    }

    /// Whether the process has been killed.
    pub fn is_dead(&self) -> bool {
        self.last_journal.borrow().is_some()
    }

    /// Restarts the machine. Each part of the files that wasn't synced may be lost.
    pub fn lose_power(&self) {
        fn revert<T: Copy>(now: &mut [T], synced: &[T], unit: usize, lost: impl Fn() -> bool) {
            let units = now.chunks_mut(unit).zip(synced.chunks(unit));
            units.filter(|_| lost()).for_each(|(now, synced)| now.copy_from_slice(synced));
        }
        self.restart();
        let (mut files, mut synced) = (self.files.borrow_mut(), self.synced.borrow_mut());
        let share = [0.0, 0.02, 0.5, 1.0][self.below(4) as usize];
        revert(&mut files.data, &synced.data, SECTOR, || self.chance(share));
        revert(&mut files.journal, &synced.journal, JOURNAL_PAGE, || self.chance(share));
        synced.clone_from(&files);
        self.boot_id.set(self.boot_id.get() + 1);
    }

    /// Edits the data file and the journal, between two processes.
    pub fn tamper<T>(&self, edit: impl FnOnce(&mut [u8], &mut [u64]) -> T) -> T {
        self.restart();
        let Files { data, journal } = &mut *self.files.borrow_mut();
        edit(data, journal)
    }

    /// The true time since the machine was made.
    pub fn elapsed(&self) -> Millis {
        self.elapsed.get()
    }

    /// Lets time pass.
    pub fn advance(&self, by: Millis) {
        self.elapsed.set(self.elapsed.get() + by);
    }

    /// Sets the wall clock back, between two processes.
    pub fn turn_clock_back(&self, by: Millis) {
        self.wall_at_zero.set(self.wall_at_zero.get() - by);
    }

    pub(super) fn below(&self, bound: u64) -> u64 {
        self.rng.borrow_mut().u64(..bound)
    }

    pub(super) fn chance(&self, probability: f64) -> bool {
        probability > 0.0 && self.rng.borrow_mut().f64() < probability
    }

    fn burn_fuse(&self) {
        match self.fuse.get() {
            Some(0) => self.kill(),
            left => self.fuse.set(left.map(|left| left - 1)),
        }
    }

    /// Visits a transfer's sectors in any order, while other tasks run in between.
    async fn each_sector(&self, offset: u64, len: usize, mut visit: impl FnMut(&mut [u8], usize)) {
        assert!((offset as usize | len).is_multiple_of(SECTOR), "unaligned I/O: {len} at {offset}");
        let mut sectors: Vec<usize> = (0..len).step_by(SECTOR).collect();
        self.rng.borrow_mut().shuffle(&mut sectors);
        for at in sectors {
            self.disk_step().await;
            visit(&mut self.files.borrow_mut().data[offset as usize + at..][..SECTOR], at);
        }
        self.disk_step().await;
    }

    async fn disk_step(&self) {
        if self.chance(0.5) {
            self.waits.wait(Wait::Turn).await;
        }
        self.burn_fuse();
        if self.is_dead() {
            pending::<()>().await;
        }
    }
}

impl Platform for &Machine {
    type Lock = spin::mutex::SpinMutex<()>;

    fn now(&self) -> Millis {
        self.wall_at_zero.get() + self.elapsed()
    }

    fn load(&self, word: usize) -> u64 {
        self.files.borrow().journal[word]
    }

    fn store(&self, word: usize, value: u64) {
        self.burn_fuse();
        self.files.borrow_mut().journal[word] = value;
    }

    fn wake_flusher(&self, log: usize) {
        self.waits.wake_flusher(log);
    }

    fn wake_writers(&self, log: usize) {
        self.waits.wake_writers(log);
    }
}

impl Disk for &Machine {
    type Error = ();

    async fn read(&mut self, offset: u64, buf: &mut [u8]) -> Result<(), ()> {
        if self.chance(self.faults.get().failed_reads) {
            return Err(());
        }
        let len = buf.len();
        self.each_sector(offset, len, |sector, at| buf[at..][..SECTOR].copy_from_slice(sector))
            .await;
        Ok(())
    }

    async fn write(&mut self, offset: u64, buf: &[u8]) -> Result<(), ()> {
        let fails = self.chance(self.faults.get().failed_writes);
        let is_lost = offset > 0 && self.chance(self.faults.get().lost_writes);
        let write = |sector: &mut [u8], at: usize| match if fails { self.below(3) } else { 0 } {
            0 if !is_lost => sector.copy_from_slice(&buf[at..][..SECTOR]),
            1 => self.rng.borrow_mut().fill(sector),
            _ => {}
        };
        self.each_sector(offset, buf.len(), write).await;
        if fails { Err(()) } else { Ok(()) }
    }

    async fn sync(&mut self) -> Result<(), ()> {
        self.disk_step().await;
        if self.chance(self.faults.get().failed_writes) {
            return Err(());
        }
        self.synced.borrow_mut().clone_from(&self.files.borrow());
        self.disk_step().await;
        Ok(())
    }
}
