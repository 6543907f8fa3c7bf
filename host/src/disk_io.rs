//! What a store has asked of its disk.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The reads and writes of the data file since the store opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DiskIo {
    /// The reads of gets, of eviction and of recovery.
    pub reads: u64,
    /// Their size.
    pub read_bytes: u64,
    /// The writes.
    pub writes: u64,
    /// Their size.
    pub written_bytes: u64,
}

/// Counts the I/Os of one direction, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct IoCounter {
    ios: AtomicU64,
    bytes: AtomicU64,
}

impl IoCounter {
    pub fn record(&self, len: usize) {
        self.ios.fetch_add(1, Relaxed);
        self.bytes.fetch_add(len as u64, Relaxed);
    }

    /// The I/Os, and their bytes.
    pub fn totals(&self) -> (u64, u64) {
        (self.ios.load(Relaxed), self.bytes.load(Relaxed))
    }
}
