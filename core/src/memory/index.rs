//! The index: where in its log each key's record is, in 8 bytes a key.

use bytes::BytesMut;

use super::MAX_HITS;
use super::table::{BUCKET_BYTES, Table};
use crate::Plan;
use crate::format::RECORD_ALIGN;

/// The unit in which the index knows a record's size.
pub(crate) const SECTOR: usize = 512;

const HITS_BITS: u32 = 2;
const SIZE_BITS: u32 = 9;
/// A size is a small float: exact up to 32 sectors, then at most 1/16 over.
const MANTISSA_BITS: u32 = 4;

/// A record's offset in its log, its size, and how often it was hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry(u64);

impl Entry {
    #[inline]
    pub fn new(offset: u64, len: u64, hits: u8) -> Self {
        let sectors = (offset % SECTOR as u64 + len).div_ceil(SECTOR as u64);
        let exponent = (sectors | 1).ilog2().saturating_sub(MANTISSA_BITS);
        let size = (u64::from(exponent) << MANTISSA_BITS) + sectors.div_ceil(1 << exponent);
        Self(((offset / RECORD_ALIGN as u64) << SIZE_BITS | size) << HITS_BITS | u64::from(hits))
    }

    #[inline]
    pub fn offset(self) -> u64 {
        (self.0 >> (SIZE_BITS + HITS_BITS)) * RECORD_ALIGN as u64
    }

    /// The bytes to read, from the start of the record's first sector.
    #[inline]
    pub fn span(self) -> u64 {
        let size = (self.0 >> HITS_BITS) & ((1 << SIZE_BITS) - 1);
        let exponent = (size >> MANTISSA_BITS).saturating_sub(1);
        ((size - (exponent << MANTISSA_BITS)) << exponent) * SECTOR as u64
    }

    /// Its record's length, on average: a span is a sector longer, wherever records start.
    #[inline]
    fn likely_len(self) -> u64 {
        (self.span() + RECORD_ALIGN as u64).saturating_sub(SECTOR as u64)
    }

    pub fn hits(self) -> u8 {
        self.0 as u8 & MAX_HITS
    }
}

/// One stripe's part of the index.
///
/// Keys that collide share one entry, so a change to either evicts the other.
/// An entry proves nothing: the record's checksum and key decide.
pub(crate) struct Index {
    table: Table,
    log_bytes: u64,
    live_bytes: u64,
}

impl Index {
    pub fn new(plan: &Plan, bytes: BytesMut) -> Self {
        let log_bytes = plan.layout.map_or(RECORD_ALIGN as u64, |layout| layout.log_bytes);
        let offset_bits = (log_bytes / RECORD_ALIGN as u64).next_power_of_two().ilog2();
        let tag_bits = (u64::BITS - offset_bits - SIZE_BITS - HITS_BITS).min(plan.tag_bits);
        Self {
            table: Table::new(bytes, plan.stripes, tag_bits.min(u32::BITS)),
            log_bytes,
            live_bytes: 0,
        }
    }

    pub const fn bytes_for(entries: u64) -> u64 {
        Table::buckets_for(entries) * BUCKET_BYTES as u64
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// About the bytes of the records that it points at.
    pub fn live_bytes(&self) -> u64 {
        self.live_bytes
    }

    /// Whether the log should evict, before inserts start to do so at random.
    pub fn is_crowded(&self) -> bool {
        self.len() > self.capacity()
    }

    pub fn pages(&self) -> usize {
        self.table.pages()
    }

    pub fn touch(&mut self) {
        self.table.touch();
    }

    #[inline]
    pub fn get(&self, hash: u64) -> Option<Entry> {
        self.table.find(hash).map(|slot| Entry(self.table.payload(slot)))
    }

    #[inline]
    pub fn buckets(&self, hash: u64) -> [&u8; 2] {
        self.table.buckets(hash)
    }

    /// Points `hash` at the newest record of its log.
    #[inline]
    pub fn set(&mut self, hash: u64, entry: Entry) {
        self.live_bytes += entry.likely_len();
        if let Some(slot) = self.table.find(hash) {
            self.live_bytes -= Entry(self.table.payload(slot)).likely_len();
            return self.table.set_payload(slot, entry.0);
        }
        // The oldest record is the one that the head will reach first.
        let log_bytes = self.log_bytes;
        let distance = |other| (Entry(other).offset() + log_bytes - entry.offset()) % log_bytes;
        let evicted = self.table.insert(hash, entry.0, distance);
        self.live_bytes -= evicted.map_or(0, |evicted| Entry(evicted).likely_len());
    }

    #[inline]
    pub fn remove(&mut self, hash: u64) {
        if let Some(slot) = self.table.find(hash) {
            self.live_bytes -= Entry(self.table.payload(slot)).likely_len();
            self.table.remove(slot);
        }
    }

    #[inline]
    pub fn note_hit(&mut self, hash: u64) {
        if let Some(slot) = self.table.find(hash) {
            let entry = Entry(self.table.payload(slot));
            self.table.set_payload(slot, entry.0 + u64::from(entry.hits() < MAX_HITS));
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Entry) -> bool) {
        self.table.retain(|payload| {
            let is_kept = keep(Entry(payload));
            self.live_bytes -= if is_kept { 0 } else { Entry(payload).likely_len() };
            is_kept
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likely_lengths_add_up_to_the_real_ones() {
        for len in [48, 160, 512, 4144] {
            let entries = (0..512).step_by(16).map(|offset| Entry::new(offset, len, 0));
            assert_eq!(entries.map(Entry::likely_len).sum::<u64>(), 32 * len);
        }
    }

    #[test]
    fn an_entry_covers_its_record_and_little_more() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..100_000 {
            let offset = rng.u64(..1 << 37) * 16;
            let len = (rng.u64(..=1 << 30) >> rng.u32(..26)).max(32);
            let entry = Entry::new(offset, len, 3);
            let exact = (offset % 512 + len).next_multiple_of(512);
            let slack = if exact <= 16 * 1024 { 0 } else { exact / 16 };
            assert!((exact..=exact + slack).contains(&entry.span()), "{offset} {len}");
            assert_eq!((entry.offset(), entry.hits()), (offset, 3));
        }
    }
}
