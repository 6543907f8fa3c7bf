//! S3-FIFO's memory of keys that were evicted before they proved themselves.

use alloc::{boxed::Box, vec};

use crate::memory::reduce;

const CLOCK_MASK: u32 = (1 << 20) - 1;

/// A slot is a fingerprint, and the count of ghosts when it was written.
/// A mistake here costs some hit ratio, and nothing else.
pub(super) struct Ghosts {
    slots: Box<[u32]>,
    clock: u32,
}

impl Ghosts {
    pub fn new(slots: usize) -> Self {
        Self { slots: vec![0; slots.max(1)].into(), clock: 0 }
    }

    pub fn add(&mut self, hash: u64) {
        self.clock = (self.clock + 1) & CLOCK_MASK;
        let (slot, fingerprint) = self.locate(hash);
        self.slots[slot] = fingerprint | self.clock;
    }

    /// Whether `hash` is among the last `window` ghosts. If so, it stops being one.
    pub fn take(&mut self, hash: u64, window: usize) -> bool {
        let (slot, fingerprint) = self.locate(hash);
        let ghost = self.slots[slot];
        let age = self.clock.wrapping_sub(ghost) & CLOCK_MASK;
        let found = ghost & !CLOCK_MASK == fingerprint && (age as usize) < window;
        if found {
            self.slots[slot] = 0;
        }
        found
    }

    fn locate(&self, hash: u64) -> (usize, u32) {
        let fingerprint = ((hash >> 12) as u32 & !CLOCK_MASK).max(CLOCK_MASK + 1);
        (reduce(hash << 32, self.slots.len()), fingerprint)
    }
}
