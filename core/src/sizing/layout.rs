//! How the disk is divided. It depends on no memory setting, so those can change warm.

use super::{KIB, MIB, SizeError, require};
use crate::aligned::align_down;
use crate::format::{Journal, Summary};

const BLOCK: usize = 4096;
const MAX_LOGS: u64 = 256;
/// Keeps 16 bits of each index entry for its tag.
const MAX_LOG_BYTES: u64 = 2 << 40;
/// For the superblock, rounding, and the filesystem's own blocks.
const SPARE_BYTES: u64 = 32 * KIB;

/// The shape of the data file and the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The unit of writing: a power of two, at least 512.
    pub block: usize,
    /// The number of logs.
    pub logs: usize,
    /// The size of each log: a multiple of `block`.
    pub log_bytes: u64,
    /// A segment is sealed when it reaches this size…
    pub segment_bytes: u64,
    /// …or this many marks.
    pub segment_marks: usize,
    /// The marks that a log's journal holds: a power of two, over `segment_marks`.
    pub journal_marks: usize,
    /// The sealed segments that a log may have.
    pub directory_len: usize,
    /// The largest record.
    pub max_record: usize,
}

impl Layout {
    pub(super) fn new(capacity: u64, region_size: u64, logs: usize) -> Result<Self, SizeError> {
        require("append_shards", logs as u64, 1, MAX_LOGS)?;
        require("region_size", region_size, MIB, 1024 * MIB)?;
        let within = |capacity| Self::within(capacity, region_size as usize, logs);
        let least = ((logs as u64 + 1) * region_size..)
            .step_by(64 * KIB as usize)
            .find(|&capacity| within(capacity).holds_largest_record())
            .unwrap_or(u64::MAX);
        require("disk_capacity", capacity, least, logs as u64 * MAX_LOG_BYTES)?;
        Ok(within(capacity))
    }

    fn within(capacity: u64, max_record: usize, logs: usize) -> Self {
        let share = (capacity - SPARE_BYTES) / logs as u64;
        // Small segments make eviction smooth; large ones make recovery quick.
        let segment_bytes = (share / 128).clamp(32 * KIB, 32 * MIB);
        // In a log hardly larger than a record, the reserves must fit what is left.
        let spare = share.saturating_sub(max_record as u64 + 32 * KIB);
        let segment_bytes = segment_bytes.min(spare / 4).max(4 * KIB);
        let segment_marks = (segment_bytes as usize / 256).clamp(256, 16384).next_power_of_two();
        // Enough for a log of nothing but deletes.
        let directory_len = share / segment_bytes.min(Summary::len_for(segment_marks)) + 8;
        let mut layout = Self {
            block: BLOCK,
            logs,
            log_bytes: 0,
            segment_bytes,
            segment_marks,
            journal_marks: 4 * segment_marks,
            directory_len: directory_len as usize,
            max_record,
        };
        layout.log_bytes = align_down(share - 8 * Journal::words(&layout) as u64, BLOCK);
        layout
    }

    /// Whether a log can take the largest record without dropping its open segment.
    fn holds_largest_record(&self) -> bool {
        self.max_record as u64 + self.segment_bytes + self.flusher_reserve() <= self.usable_bytes()
    }

    /// The size of the data file.
    pub fn data_bytes(&self) -> u64 {
        self.log_offset(self.logs)
    }

    /// The size of the journal, in 8-byte words.
    pub fn journal_words(&self) -> usize {
        self.logs * Journal::words(self)
    }

    pub(crate) fn log_offset(&self, log: usize) -> u64 {
        self.block as u64 + log as u64 * self.log_bytes
    }

    /// Writes end on a block, so the head stays one short of the tail.
    pub(crate) fn usable_bytes(&self) -> u64 {
        self.log_bytes - self.block as u64
    }

    pub(crate) fn max_summary(&self) -> u64 {
        Summary::len_for(self.segment_marks)
    }

    /// Room in a log that puts leave alone, for sealing and for copying forward
    /// a segment that is all hot, whose last record may reach well past its size.
    pub(crate) fn flusher_reserve(&self) -> u64 {
        2 * self.segment_bytes + self.max_summary()
    }
}
