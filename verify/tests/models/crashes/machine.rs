//! A machine that remembers every state in which a kill could leave its files.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ragfs_core::{Disk, Layout, Millis, Platform};

pub const SECTOR: usize = 512;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Files {
    data: Arc<[u8]>,
    journal: Arc<[u64]>,
}

/// All that outlives a process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Image {
    files: Files,
    synced: Files,
    pub boot_id: u128,
}

impl Image {
    pub fn new(layout: &Layout) -> Self {
        let (data, journal) = (layout.data_bytes() as usize, layout.journal_words());
        let files = Files { data: vec![0; data].into(), journal: vec![0; journal].into() };
        Self { synced: files.clone(), files, boot_id: 1 }
    }

    /// The bits of `lost` say which of the superblock, the log and the journal go back to the last sync.
    pub fn after_power_loss(&self, lost: u8) -> Self {
        let part = |bit: u8| if lost >> bit & 1 == 1 { &self.synced } else { &self.files };
        let data = [&part(0).data[..SECTOR], &part(1).data[SECTOR..]].concat().into();
        let files = Files { data, journal: part(2).journal.clone() };
        Self { synced: files.clone(), files, boot_id: self.boot_id + 1 }
    }
}

/// A reference to it is the core's `Platform` and `Disk`.
pub struct Machine {
    image: RefCell<Image>,
    /// `None` until it is asked to remember.
    trail: RefCell<Option<Vec<Image>>>,
    pub now: Cell<Millis>,
}

impl Machine {
    pub fn new(image: Image) -> Self {
        Self { image: image.into(), trail: RefCell::default(), now: Cell::new(0) }
    }

    pub fn image(&self) -> Image {
        self.image.borrow().clone()
    }

    pub fn start_trail(&self) {
        self.trail.replace(Some(Vec::new()));
    }

    /// What a kill could have left since `start_trail`, short of the last change.
    pub fn take_trail(&self) -> Vec<Image> {
        self.trail.take().unwrap_or_default()
    }

    fn remember(&self, image: impl FnOnce() -> Image) {
        if let Some(trail) = &mut *self.trail.borrow_mut() {
            trail.push(image());
        }
    }
}

impl Platform for &Machine {
    type Lock = parking_lot::RawMutex;
    type StripeLock = parking_lot::RawRwLock;

    fn now(&self) -> Millis {
        self.now.get()
    }

    fn load(&self, word: usize) -> u64 {
        self.image.borrow().files.journal[word]
    }

    fn store(&self, word: usize, value: u64) {
        if self.load(word) != value {
            self.remember(|| self.image());
            Arc::make_mut(&mut self.image.borrow_mut().files.journal)[word] = value;
        }
    }

    fn wake_flusher(&self, _: usize) {}

    fn wake_writers(&self, _: usize) {}

    fn crc32c(parts: &[&[u8]]) -> u32 {
        ragfs_host::crc32c(parts)
    }
}

impl Disk for &Machine {
    type Error = ();

    async fn read(&mut self, offset: u64, buf: &mut [u8]) -> Result<(), ()> {
        buf.copy_from_slice(&self.image.borrow().files.data[offset as usize..][..buf.len()]);
        Ok(())
    }

    /// Any of its sectors may have landed without the others.
    async fn write(&mut self, offset: u64, buf: &[u8]) -> Result<(), ()> {
        let with_sectors = |landed: u32| {
            let mut image = self.image();
            let sectors =
                Arc::make_mut(&mut image.files.data)[offset as usize..].chunks_mut(SECTOR);
            for (number, (sector, bytes)) in sectors.zip(buf.chunks(SECTOR)).enumerate() {
                if landed >> number & 1 == 1 {
                    sector.copy_from_slice(bytes);
                }
            }
            image
        };
        let all = (1 << (buf.len() / SECTOR)) - 1;
        (0..all).for_each(|landed| self.remember(|| with_sectors(landed)));
        self.image.replace(with_sectors(all));
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), ()> {
        self.remember(|| self.image());
        let image = &mut *self.image.borrow_mut();
        image.synced = image.files.clone();
        Ok(())
    }
}
