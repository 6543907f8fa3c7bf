//! What the engine keeps in memory, divided into stripes with a lock each.

mod index;
mod ram;
mod table;

use bytes::BytesMut;

pub(crate) use index::{Entry, Index, SECTOR};
pub(crate) use ram::Ram;
pub(crate) use table::{BUCKET_BYTES, BUCKET_SLOTS, buckets};

use crate::Plan;
use crate::format::Record;

/// Both tiers count an entry's hits up to this.
pub(crate) const MAX_HITS: u8 = 3;

/// Maps a hash evenly onto `0..count`, by its high bits.
#[inline]
pub(crate) fn reduce(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> 64) as usize
}

/// The index and RAM tier of the keys in one range of hashes.
///
/// With a disk, RAM only holds copies of what the log holds, so a restart loses nothing.
#[repr(align(128))] // Neighbours share no cache line.
pub(crate) struct Stripe {
    pub index: Index,
    pub ram: Ram,
    pub counts: Counts,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub puts: u64,
    pub corruptions: u64,
}

impl Stripe {
    pub fn new(plan: &Plan, index: BytesMut) -> Self {
        Self {
            index: Index::new(plan, index),
            ram: Ram::new(plan.ram_bytes, plan.stripes),
            counts: Counts::default(),
        }
    }

    pub fn remove(&mut self, hash: u64) {
        self.index.remove(hash);
        self.ram.remove(hash);
    }

    /// Keeps a value in RAM, or at least forgets the older one.
    pub fn keep_in_ram(&mut self, hash: u64, record: &Record, hits: u8) {
        // The disk tier must not take a key for cold because RAM answered for it.
        let index = &mut self.index;
        self.ram.insert(hash, record, hits, &mut |hot| index.note_hit(hot));
    }
}
