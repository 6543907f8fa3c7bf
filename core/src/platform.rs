//! What the host passes in.

use core::ops::Range;

use crc::{CRC_32_ISCSI, Crc, Table};

/// A point in time since the Unix epoch, or a duration, in milliseconds.
pub type Millis = u64;

/// The parts of the outside world that the engine uses without waiting.
///
/// The engine calls these while it holds its locks, so none may call back into it.
pub trait Platform {
    /// The lock around each log.
    type Lock: lock_api::RawMutex;
    /// The lock around each stripe of the index and the RAM tier. Most gets only read.
    type StripeLock: lock_api::RawRwLock;

    /// The time. It must not decrease while the engine is open.
    fn now(&self) -> Millis;

    /// Reads a word of the journal, which has [`Layout::journal_words`](crate::Layout::journal_words).
    fn load(&self, word: usize) -> u64;

    /// Writes a word of the journal. Stores must outlive the process, each one
    /// whole and in the order made, as they do in a shared memory mapping.
    fn store(&self, word: usize, value: u64);

    /// The log's sleeping flusher has work.
    fn wake_flusher(&self, log: usize);

    /// Whatever is waiting for the log should be polled again.
    fn wake_writers(&self, log: usize);

    /// Starts to bring `place` into the processor's cache, if the host has a way to.
    fn prefetch<T>(place: &T) {
        _ = place;
    }

    /// Recovery is about to touch all of the memory at these addresses, so huge pages would waste none.
    fn will_fill(addresses: Range<usize>) {
        _ = addresses;
    }

    /// A small number that, for speed alone, should differ among the threads that are running.
    fn thread() -> usize {
        0
    }

    /// The CRC-32C of `parts`, joined. A host with SIMD can do it ten times as fast.
    fn crc32c(parts: &[&[u8]]) -> u32 {
        static CRC: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISCSI);
        let mut digest = CRC.digest();
        parts.iter().for_each(|part| digest.update(part));
        digest.finalize()
    }
}

/// The data file, as opening, flushing and closing use it.
///
/// Offsets, lengths and buffer addresses are multiples of [`Layout::block`](crate::Layout::block).
#[expect(async_fn_in_trait, reason = "hosts need not be `Send`")]
pub trait Disk {
    /// Why an operation failed.
    type Error;

    /// Fills `buf` from `offset`. What lies past the end of the file reads as zeros.
    async fn read(&mut self, offset: u64, buf: &mut [u8]) -> Result<(), Self::Error>;

    /// Writes all of `buf` at `offset`.
    async fn write(&mut self, offset: u64, buf: &[u8]) -> Result<(), Self::Error>;

    /// Makes the data file and the journal survive a power loss.
    async fn sync(&mut self) -> Result<(), Self::Error>;
}
