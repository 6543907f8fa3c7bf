//! Keeps this process's writes to a key in order, also those that it gave up on.
//!
//! A write has its keys to itself until the SDK returns, however long ago its caller left. One
//! that fails may still land at any time, over a later one, so its frames are disowned for good.
//! Keys share a fixed table of slots, where a collision costs a wait or a miss.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use ragfs_host::crc32c;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::frame::Stamp;
use super::{Name, Result};

const SLOTS: usize = 4096;

pub(super) struct Writes {
    id: u64,
    sequence: AtomicU64,
    slots: Arc<[Slot]>,
}

#[derive(Default)]
struct Slot {
    lock: Arc<Mutex<()>>,
    /// Our frames with a lower sequence number are misses.
    floor: AtomicU64,
}

/// The right to write some keys.
pub(super) struct Turn {
    id: u64,
    sequence: u64,
    slots: Arc<[Slot]>,
    held: Vec<(usize, OwnedMutexGuard<()>)>,
}

impl Writes {
    pub fn new() -> Self {
        Self {
            id: getrandom::u64().expect("the system has randomness"),
            sequence: 0.into(),
            slots: (0..SLOTS).map(|_| Slot::default()).collect(),
        }
    }

    pub async fn turn(&self, names: &[Name]) -> Turn {
        let mut slots: Vec<_> = names.iter().map(slot).collect();
        // One order for all, so that no two batches wait for each other.
        slots.sort_unstable();
        slots.dedup();
        let mut held = Vec::with_capacity(slots.len());
        for at in slots {
            held.push((at, self.slots[at].lock.clone().lock_owned().await));
        }
        let sequence = self.sequence.fetch_add(1, SeqCst);
        Turn { id: self.id, sequence, slots: self.slots.clone(), held }
    }

    pub fn is_disowned(&self, name: &Name, stamp: Stamp) -> bool {
        let (id, sequence) = ((stamp >> 64) as u64, stamp as u64);
        id == self.id && sequence < self.slots[slot(name)].floor.load(SeqCst)
    }
}

impl Turn {
    /// Runs `write` with the stamp for its frames, and ends the turn.
    pub fn write(self, write: impl FnOnce(Stamp) -> Result<()>) -> Result<()> {
        write(Stamp::from(self.id) << 64 | Stamp::from(self.sequence)).inspect_err(|_| {
            for &(at, _) in &self.held {
                self.slots[at].floor.store(self.sequence + 1, SeqCst);
            }
        })
    }
}

fn slot(name: &Name) -> usize {
    crc32c(&[name.as_bytes()]) as usize % SLOTS
}
