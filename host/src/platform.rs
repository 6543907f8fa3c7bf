//! The core's `Platform` on an operating system.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crc_fast::{CrcAlgorithm, Digest};
use ragfs_core::{Millis, Platform};

use crate::files::Files;
use crate::lock::{BiasedLock, thread_number};
use crate::signals::Signals;
use crate::system::Clock;

pub(crate) struct Os {
    /// `None` for a store in RAM.
    pub files: Option<Arc<Files>>,
    pub signals: Signals,
    clock: Clock,
}

impl Os {
    pub fn new(files: Option<Arc<Files>>, logs: usize) -> Self {
        Self { files, signals: Signals::new(logs), clock: Clock::start() }
    }

    #[inline]
    fn journal(&self) -> &[AtomicU64] {
        self.files.as_ref().map_or(&[], |files| files.journal.words())
    }
}

impl Platform for Os {
    type Lock = parking_lot::RawMutex;
    type StripeLock = BiasedLock;

    fn now(&self) -> Millis {
        self.clock.now()
    }

    #[inline]
    fn load(&self, word: usize) -> u64 {
        u64::from_le(self.journal()[word].load(Ordering::Acquire))
    }

    #[inline]
    fn store(&self, word: usize, value: u64) {
        // `Release` keeps the stores in order, for a kill between two of them.
        self.journal()[word].store(value.to_le(), Ordering::Release);
    }

    fn wake_flusher(&self, log: usize) {
        self.signals.wake_flusher(log);
    }

    fn wake_writers(&self, log: usize) {
        self.signals.wake_writers(log);
    }

    #[inline]
    fn prefetch<T>(place: &T) {
        crate::hints::prefetch(place);
    }

    fn will_fill(addresses: Range<usize>) {
        crate::hints::use_huge_pages(addresses);
    }

    #[inline]
    fn thread() -> usize {
        thread_number()
    }

    #[inline]
    fn crc32c(parts: &[&[u8]]) -> u32 {
        crc32c(parts)
    }
}

/// The CRC-32C of `parts`, joined, with the processor's SIMD. For other hosts of the core.
#[inline]
pub fn crc32c(parts: &[&[u8]]) -> u32 {
    let mut digest = Digest::new(CrcAlgorithm::Crc32Iscsi);
    parts.iter().for_each(|part| digest.update(part));
    digest.finalize() as u32
}
