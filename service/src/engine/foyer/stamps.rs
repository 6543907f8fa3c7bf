//! Which of foyer's entries is each key's newest.
//!
//! Foyer can bring an entry back after a delete or an overwrite: from its write queue, from a
//! slow disk read, or from the disk when the newer one was never written. So no entry is ever
//! overwritten. Each put is a new entry under a new stamp, and only this table leads to it.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use ragfs_host::Key;

const WAYS: usize = 15;
/// The low bits of a stamp's id count the puts. The rest are from its key's hash.
const COUNT_BITS: u32 = 44;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

/// One put.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    /// Its key in foyer.
    pub id: NonZeroU64,
    /// Known before the value is read, so that memory can be set aside for it.
    pub value_len: usize,
}

/// The most recently used comes first.
type Bucket = [Option<Stamp>; WAYS];

/// A table of fixed size. A key that it forgets, or takes for another, is a miss.
pub(super) struct Stamps {
    buckets: Box<[Mutex<Bucket>]>,
    hasher: RandomState,
    puts: AtomicU64,
    len: AtomicU64,
}

/// One key's place in the table.
pub(super) struct Slot<'a> {
    table: &'a Stamps,
    bucket: &'a Mutex<Bucket>,
    tag: u64,
}

impl Stamps {
    pub fn new(capacity: usize) -> Self {
        Self {
            buckets: (0..capacity.div_ceil(WAYS)).map(|_| Mutex::default()).collect(),
            hasher: RandomState::new(),
            puts: AtomicU64::new(0),
            len: AtomicU64::new(0),
        }
    }

    pub fn slot(&self, key: Key) -> Slot<'_> {
        let hash = self.hasher.hash_one((key.space, key.bytes));
        let bucket = &self.buckets[(hash & COUNT_MASK) as usize % self.buckets.len()];
        Slot { table: self, bucket, tag: (hash >> COUNT_BITS).max(1) }
    }

    pub fn len(&self) -> u64 {
        self.len.load(Ordering::Relaxed)
    }

    pub fn capacity(&self) -> u64 {
        (self.buckets.len() * WAYS) as u64
    }
}

impl Slot<'_> {
    pub fn new_stamp(&self, value_len: usize) -> Stamp {
        let count = self.table.puts.fetch_add(1, Ordering::Relaxed) & COUNT_MASK;
        let id = NonZeroU64::new(self.tag << COUNT_BITS | count).expect("no tag is 0");
        Stamp { id, value_len }
    }

    pub fn get(&self) -> Option<Stamp> {
        let mut bucket = self.bucket.lock();
        let at = self.find(&bucket)?;
        bucket[..=at].rotate_right(1);
        bucket[0]
    }

    /// Returns the stamp that had to go: the key's last, or that of the least used key.
    pub fn set(&self, stamp: Stamp) -> Option<Stamp> {
        let mut bucket = self.bucket.lock();
        let at = self.find(&bucket).unwrap_or(WAYS - 1);
        bucket[..=at].rotate_right(1);
        let old = bucket[0].replace(stamp);
        if old.is_none() {
            self.table.len.fetch_add(1, Ordering::Relaxed);
        }
        old
    }

    pub fn take(&self) -> Option<Stamp> {
        let mut bucket = self.bucket.lock();
        let at = self.find(&bucket)?;
        bucket[at..].rotate_left(1);
        self.table.len.fetch_sub(1, Ordering::Relaxed);
        bucket[WAYS - 1].take()
    }

    fn find(&self, bucket: &Bucket) -> Option<usize> {
        bucket
            .iter()
            .position(|way| way.is_some_and(|stamp| stamp.id.get() >> COUNT_BITS == self.tag))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_bucket_gives_up_its_least_used_key() {
        let table = Stamps::new(WAYS);
        let slot = |tag| Slot { table: &table, bucket: &table.buckets[0], tag };
        let stamps = Vec::from_iter((1..=16).map(|tag| slot(tag).new_stamp(0)));
        for (tag, &stamp) in (1..=15).zip(&stamps) {
            assert_eq!(slot(tag).set(stamp), None);
        }
        assert_eq!(slot(1).get(), Some(stamps[0]));
        assert_eq!(slot(16).set(stamps[15]), Some(stamps[1]));
        assert_eq!((slot(2).get(), table.len()), (None, 15));

        assert_eq!(slot(9).take(), Some(stamps[8]));
        assert_eq!((slot(9).take(), table.len()), (None, 14));
        assert_eq!(slot(2).set(slot(2).new_stamp(0)), None);
        assert_eq!(slot(3).set(slot(3).new_stamp(0)), Some(stamps[2]));
    }
}
