//! The simulated machine: a clock, two files, and a process that dies on demand.

use std::cell::{Cell, RefCell};
use std::future::pending;

use ragfs_core::{Boot, Layout, Millis, Platform};

use super::disk::{Faults, SECTOR};
use super::scheduler::{Wait, Waits};

/// The journal's words that reach the disk together, in a power loss.
const JOURNAL_PAGE: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Files {
    pub data: Vec<u8>,
    pub journal: Vec<u64>,
}

/// One machine with one data directory. A reference to it is the core's `Platform` and `Disk`.
pub struct Machine {
    pub(super) rng: RefCell<fastrand::Rng>,
    pub(super) waits: Waits,
    /// What goes wrong from now on.
    pub faults: Cell<Faults>,
    /// The files as the kernel has them.
    pub(super) files: RefCell<Files>,
    /// The files as of the last sync.
    pub(super) synced: RefCell<Files>,
    /// The stores and sectors that the process has left before it dies.
    fuse: Cell<Option<u64>>,
    /// The journal at its death. The code runs on to its next wait, but to no effect.
    last_journal: RefCell<Option<Vec<u64>>>,
    interruption: Cell<Option<Box<dyn FnOnce()>>>,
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
            waits: Waits::default(),
            faults: Cell::default(),
            synced: files.clone().into(),
            files: files.into(),
            fuse: Cell::default(),
            last_journal: RefCell::default(),
            interruption: Cell::default(),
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

    /// Gives the files the layout's size, as a host does, and returns the data file's before.
    pub(super) fn resize(&self, layout: &Layout) -> u64 {
        let found_len = self.files.borrow().data.len();
        for mut files in [self.files.borrow_mut(), self.synced.borrow_mut()] {
            files.data.resize(layout.data_bytes() as usize, 0);
            files.journal.resize(layout.journal_words(), 0);
        }
        found_len as u64
    }

    pub(super) fn identity(&self, layout: Option<Layout>) -> Boot {
        let mut rng = self.rng.borrow_mut();
        let sector = layout.filter(|_| rng.bool()).map_or(SECTOR, |layout| layout.block);
        Boot { entropy: [rng.u64(..), rng.u64(..)], id: self.boot_id.get(), sector }
    }

    /// Gives the machine this boot id, until it restarts.
    pub fn set_boot_id(&self, id: u128) {
        self.boot_id.set(id);
    }

    /// Kills the process after that many more journal words and disk sectors.
    pub fn kill_after(&self, steps: u64) {
        self.fuse.set(Some(steps));
    }

    /// Runs `other_thread` at the next read of the journal, where no task would get a turn.
    pub fn interrupt_next_load(&self, other_thread: impl FnOnce() + 'static) {
        self.interruption.set(Some(Box::new(other_thread)));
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
        synced.data.resize(files.data.len(), 0);
        let share = [0.0, 0.02, 0.5, 1.0][self.below(4) as usize];
        revert(&mut files.data, &synced.data, SECTOR, || self.chance(share));
        revert(&mut files.journal, &synced.journal, JOURNAL_PAGE, || self.chance(share));
        synced.clone_from(&files);
        self.boot_id.set(self.rng.borrow_mut().u128(1..));
    }

    /// Restarts the machine, and of what wasn't synced loses just the journal from this word on.
    pub fn lose_journal_from(&self, word: usize) {
        self.tamper(|_, journal| {
            journal[word..].copy_from_slice(&self.synced.borrow().journal[word..])
        });
        self.synced.borrow_mut().clone_from(&self.files.borrow());
        self.lose_power();
    }

    /// Edits the data file and the journal, between two processes.
    pub fn tamper<T>(&self, edit: impl FnOnce(&mut Vec<u8>, &mut [u64]) -> T) -> T {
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
        self.wall_at_zero.set(self.wall_at_zero.get().saturating_sub(by));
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

    /// Lets other tasks run, or the process die, between two sectors.
    pub(super) async fn disk_step(&self) {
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
    type StripeLock = spin::RwLock<()>;

    fn now(&self) -> Millis {
        self.wall_at_zero.get() + self.elapsed()
    }

    fn load(&self, word: usize) -> u64 {
        if let Some(other_thread) = self.interruption.take() {
            other_thread();
        }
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
