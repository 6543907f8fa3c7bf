//! A journal and a disk in memory, with the host's own signals.

use std::cell::RefCell;
use std::rc::Rc;

use loom::cell::UnsafeCell;
use ragfs_core::{Disk, Layout, Millis, Platform};

use crate::primitives::{RawRwLock, Shared};
use crate::{RawMutex, Signals, stand_ins};

pub const SECTOR: usize = 512;

/// What a kill would leave.
#[derive(Clone)]
pub struct Files {
    data: Vec<u8>,
    journal: Vec<u64>,
}

impl Files {
    pub fn new(layout: &Layout) -> Self {
        let (data, journal) = (layout.data_bytes() as usize, layout.journal_words());
        Self { data: vec![0; data], journal: vec![0; journal] }
    }
}

#[derive(Clone)]
pub struct Machine(Rc<Parts>);

struct Parts {
    files: RefCell<Files>,
    sectors: Vec<Shared>,
    /// Loom fails a schedule in which two threads use a word with nothing to order them.
    words: Vec<UnsafeCell<()>>,
    signals: Signals,
}

impl Machine {
    pub fn new(files: Files) -> Self {
        Self(Rc::new(Parts {
            sectors: files.data.chunks(SECTOR).map(|_| Shared::default()).collect(),
            words: files.journal.iter().map(|_| UnsafeCell::new(())).collect(),
            files: files.into(),
            signals: Signals::new(1),
        }))
    }

    pub fn files(&self) -> Files {
        self.0.files.borrow().clone()
    }

    /// Whether the log's first sector has them.
    pub fn has_on_disk(&self, bytes: &[u8]) -> bool {
        self.0.sectors[1].touch();
        self.0.files.borrow().data[SECTOR..][..SECTOR].windows(bytes.len()).any(|it| it == bytes)
    }

    pub(crate) fn signals(&self) -> &Signals {
        &self.0.signals
    }

    /// Other threads run between the sectors of a transfer.
    fn with_sector(&self, number: usize, visit: impl FnOnce(&mut [u8])) {
        self.0.sectors[number].touch();
        visit(&mut self.0.files.borrow_mut().data[number * SECTOR..][..SECTOR]);
    }
}

impl Platform for Machine {
    type Lock = RawMutex;
    type StripeLock = RawRwLock;

    fn now(&self) -> Millis {
        stand_ins::now()
    }

    fn load(&self, word: usize) -> u64 {
        self.0.words[word].with(|_| self.0.files.borrow().journal[word])
    }

    fn store(&self, word: usize, value: u64) {
        self.0.words[word].with_mut(|_| self.0.files.borrow_mut().journal[word] = value);
    }

    fn wake_flusher(&self, log: usize) {
        self.signals().wake_flusher(log);
    }

    fn wake_writers(&self, log: usize) {
        self.signals().wake_writers(log);
    }
}

impl Disk for &Machine {
    type Error = ();

    async fn read(&mut self, offset: u64, buf: &mut [u8]) -> Result<(), ()> {
        for (bytes, number) in buf.chunks_mut(SECTOR).zip(offset as usize / SECTOR..) {
            self.with_sector(number, |sector| bytes.copy_from_slice(sector));
        }
        Ok(())
    }

    async fn write(&mut self, offset: u64, buf: &[u8]) -> Result<(), ()> {
        for (bytes, number) in buf.chunks(SECTOR).zip(offset as usize / SECTOR..) {
            self.with_sector(number, |sector| sector.copy_from_slice(bytes));
        }
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), ()> {
        Ok(())
    }
}
