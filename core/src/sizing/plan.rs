//! How the memory is divided.

use super::{Capacities, KIB, Layout, MIB, SizeError, require};
use crate::MAX_KEY_LEN;
use crate::format::{Mark, Record};
use crate::memory::{BUCKET_BYTES, BUCKET_SLOTS, Index};

const MIN_CHUNK: u64 = 64 * KIB;
const MAX_CHUNK: u64 = MIB;
const MAX_STRIPES: u64 = 4096;
/// A stripe with fewer buckets would fill too unevenly.
const MIN_STRIPE_BUCKETS: u64 = 256;
/// A flusher's stack, and the fixed parts of a log and its stripes.
const LOG_OVERHEAD: u64 = 96 * KIB;
const MAX_MEMORY: u64 = 1 << 46;

/// The fixed size of everything in an engine.
///
/// [`Plan::new`] makes the plans that users get. The fields are public so that
/// a simulator can build engines small enough to hit every limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The disk's layout, unless the RAM tier works alone.
    pub layout: Option<Layout>,
    /// The number of lock stripes: a multiple of the number of logs.
    pub stripes: usize,
    /// The RAM tier's size in each stripe.
    pub ram_bytes: usize,
    /// The index's buckets in each stripe.
    pub index_buckets: usize,
    /// A cap on the bits of hash in an index entry.
    pub tag_bits: u32,
    /// The largest write: a multiple of the block, and at least two.
    pub chunk_bytes: usize,
}

impl Plan {
    /// Divides the capacities, or says which one can't work.
    pub fn new(capacities: &Capacities) -> Result<Self, SizeError> {
        match capacities.disk_capacity {
            Some(disk) => {
                let layout = Layout::new(disk, capacities.region_size, capacities.append_shards)?;
                Self::with_disk(layout, capacities.memory_capacity, capacities.l1_capacity)
            }
            None => Self::ram_only(capacities.memory_capacity),
        }
    }

    fn ram_only(memory: u64) -> Result<Self, SizeError> {
        require("memory_capacity", memory, 256 * KIB, MAX_MEMORY)?;
        // With no disk a value must fit in a third of a stripe, so past 16 the stripes grow first.
        let stripes = (memory / (4 * MIB)).clamp(1, 16).max(memory / (16 * MIB)).min(MAX_STRIPES);
        Ok(Self {
            layout: None,
            stripes: stripes as usize,
            ram_bytes: (memory / stripes - KIB) as usize,
            index_buckets: 0,
            tag_bits: u32::BITS,
            chunk_bytes: 0,
        })
    }

    fn with_disk(layout: Layout, memory: u64, l1: Option<u64>) -> Result<Self, SizeError> {
        let logs = layout.logs as u64;
        let fixed = |chunk: u64| {
            let buffers = Self::log_buffer_len(chunk as usize)
                + Self::flusher_buffer_lens(&layout, chunk as usize).iter().sum::<usize>();
            8 * layout.journal_words() as u64 + logs * (buffers as u64 + LOG_OVERHEAD)
        };
        // Eviction works by segments, so the index must hold several.
        let least_index = logs * (8 * layout.segment_marks / BUCKET_SLOTS * BUCKET_BYTES) as u64;
        let least = (fixed(MIN_CHUNK) + least_index).saturating_add(l1.unwrap_or(0));
        require("memory_capacity", memory, least, MAX_MEMORY)?;

        let chunk =
            (MIN_CHUNK + (memory - least) / 32 / logs).min(MAX_CHUNK) / MIN_CHUNK * MIN_CHUNK;
        let left = memory - fixed(chunk);
        let ram = l1.unwrap_or((256 * MIB).min(memory / 2).min(left - least_index));
        let smallest_entry = (Record::len_for(1) + Mark::ENCODED_LEN) as u64;
        let index_to_fill_disk = Index::bytes_for(logs * layout.log_bytes / smallest_entry);
        let index = (left - ram).min(index_to_fill_disk.max(least_index));

        let buckets = index / BUCKET_BYTES as u64;
        let stripes = (ram / (4 * MIB)).max(index / (8 * MIB)).clamp(64, MAX_STRIPES);
        let stripes = (stripes.min(buckets / MIN_STRIPE_BUCKETS) / logs).max(1) * logs;
        Ok(Self {
            layout: Some(layout),
            stripes: stripes as usize,
            ram_bytes: (ram / stripes) as usize,
            index_buckets: (buckets / stripes) as usize,
            tag_bits: u32::BITS,
            chunk_bytes: chunk as usize,
        })
    }

    /// What the RAM tier and the index come to, once they are full.
    pub fn table_bytes(&self) -> u64 {
        self.stripes as u64 * (self.ram_bytes + self.index_buckets * BUCKET_BYTES) as u64
    }

    /// A log's write buffer: one chunk fills while another is written.
    pub(crate) fn log_buffer_len(chunk: usize) -> usize {
        2 * chunk
    }

    /// A flusher's buffers: for writing, for reading records to copy forward,
    /// for the summary being written, and for the one being reclaimed.
    pub(crate) fn flusher_buffer_lens(layout: &Layout, chunk: usize) -> [usize; 4] {
        let unaligned = |len: usize| len.next_multiple_of(layout.block) + layout.block;
        let summary = layout.max_summary() as usize;
        [chunk, unaligned(chunk + Record::len_for(MAX_KEY_LEN)), summary, unaligned(summary)]
    }
}
