//! The engine's figures.

use super::Engine;
use super::tally::Outcome;
use crate::Platform;

/// What the engine holds, and what it has done since it opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Keys with a value. One that expired counts until it is read or evicted.
    pub entries: u64,
    /// The entries that fit before the oldest are evicted for lack of index.
    pub max_entries: u64,
    /// Entries that are in RAM.
    pub ram_entries: u64,
    /// Their size, with headers.
    pub ram_used_bytes: u64,
    /// The room for them.
    pub ram_capacity_bytes: u64,
    /// The part of the logs in use. A replaced or deleted value counts until its room is reclaimed.
    pub disk_used_bytes: u64,
    /// The size of the logs.
    pub disk_capacity_bytes: u64,
    /// All that has gone into the logs since the last cold start.
    pub appended_bytes: u64,
    /// Gets answered from RAM.
    pub ram_hits: u64,
    /// Gets answered from a log.
    pub disk_hits: u64,
    /// Gets that found nothing.
    pub misses: u64,
    /// Entries dropped from the logs to make room.
    pub evictions: u64,
    /// Bytes of entries that were copied forward instead.
    pub copied_bytes: u64,
    /// Records that failed their checksum.
    pub corruptions: u64,
    /// Writes that the disk refused.
    pub write_errors: u64,
}

impl<P: Platform> Engine<P> {
    /// Adds the figures up, a stripe and a log at a time.
    pub fn usage(&self) -> Usage {
        let mut usage = Usage {
            ram_hits: self.tally.total(Outcome::RamHit),
            disk_hits: self.tally.total(Outcome::DiskHit),
            misses: self.tally.total(Outcome::Miss),
            ..Usage::default()
        };
        for stripe in &self.stripes {
            let stripe = stripe.read();
            let (entries, max_entries) = if self.logs.is_empty() {
                (stripe.ram.len(), stripe.ram.max_len())
            } else {
                (stripe.index.len(), stripe.index.capacity())
            };
            usage.entries += entries as u64;
            usage.max_entries += max_entries as u64;
            usage.ram_entries += stripe.ram.len() as u64;
            usage.ram_used_bytes += stripe.ram.used_bytes() as u64;
            usage.ram_capacity_bytes += stripe.ram.capacity() as u64;
            usage.corruptions += stripe.counts.corruptions;
        }
        for log in &self.logs {
            let state = log.state.lock();
            usage.disk_used_bytes += state.head - state.checkpoint.tail;
            usage.disk_capacity_bytes += log.layout.log_bytes;
            usage.appended_bytes += state.head;
            usage.evictions += state.counts.evictions;
            usage.copied_bytes += state.counts.copied_bytes;
            usage.write_errors += state.counts.write_errors;
        }
        usage
    }
}
