//! A fixed hash table of 8-byte slots, under both the index and the RAM tier.
//!
//! A slot holds a tag of the hash and a payload. An entry lives in one of two
//! buckets, and either one gives the other through the tag, so entries can
//! move without their hash. Hashes that agree in buckets and tag are one entry.

use bytes::BytesMut;

use super::reduce;

pub(crate) const BUCKET_SLOTS: usize = 8;
pub(crate) const BUCKET_BYTES: usize = BUCKET_SLOTS * size_of::<u64>();

const EMPTY: u64 = 0;
const PAGE_BYTES: usize = 4096;

/// Empty buckets, each a cache line. Their pages are left untouched.
pub(crate) fn buckets(count: usize) -> BytesMut {
    let mut all = BytesMut::zeroed((count + 1) * BUCKET_BYTES);
    let mut aligned = all.split_off(all.as_ptr().addr().wrapping_neg() % BUCKET_BYTES);
    aligned.truncate(count * BUCKET_BYTES);
    aligned
}

/// The place of an entry, until the table next changes.
#[derive(Clone, Copy)]
pub(super) struct Slot(usize);

pub(super) struct Table {
    bytes: BytesMut,
    buckets: usize,
    /// The high bits of a hash chose among this many stripes, and are spent.
    stripes: u64,
    tag_bits: u32,
    len: usize,
}

impl Table {
    /// `bytes` are one or more of [`buckets`]. Tags have at most 32 bits.
    pub fn new(bytes: BytesMut, stripes: usize, tag_bits: u32) -> Self {
        let buckets = bytes.len() / BUCKET_BYTES;
        Self { bytes, buckets, stripes: stripes as u64, tag_bits, len: 0 }
    }

    /// The buckets for `entries` entries. Up to this load, inserts all but never evict.
    pub const fn buckets_for(entries: u64) -> u64 {
        entries.div_ceil(BUCKET_SLOTS as u64 - 1)
    }

    pub fn capacity(&self) -> usize {
        self.buckets * (BUCKET_SLOTS - 1)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn pages(&self) -> usize {
        self.bytes.len() / PAGE_BYTES
    }

    /// Has an empty table take its pages now. A lookup would first map each one for reading only.
    pub fn touch(&mut self) {
        self.bytes.iter_mut().step_by(PAGE_BYTES).for_each(|byte| *byte = 0);
    }

    #[inline(always)]
    pub fn find(&self, hash: u64) -> Option<Slot> {
        let (home, tag) = self.locate(hash);
        self.find_in(home, tag).or_else(|| self.find_in(self.other_bucket(home, tag), tag))
    }

    /// The start of each of a hash's buckets, home first, so that a batch of cache misses can overlap.
    #[inline]
    pub fn buckets(&self, hash: u64) -> [&u8; 2] {
        let (home, tag) = self.locate(hash);
        [home, self.other_bucket(home, tag)].map(|bucket| &self.bytes[bucket * BUCKET_BYTES])
    }

    #[inline]
    pub fn payload(&self, slot: Slot) -> u64 {
        self.word(slot) >> self.tag_bits
    }

    #[inline]
    pub fn set_payload(&mut self, slot: Slot, payload: u64) {
        self.set(slot, payload << self.tag_bits | self.tag_of(self.word(slot)));
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot) {
        self.set(slot, EMPTY);
        self.len -= 1;
    }

    /// Adds a hash that [`find`](Self::find) doesn't find. If there is no room,
    /// it evicts the neighbour of least `worth`, and returns its payload.
    #[inline]
    pub fn insert(&mut self, hash: u64, payload: u64, worth: impl Fn(u64) -> u64) -> Option<u64> {
        let (home, tag) = self.locate(hash);
        let pair = [home, self.other_bucket(home, tag)];
        let word = payload << self.tag_bits | tag;
        if let Some(slot) = self.vacancy(pair).or_else(|| self.vacate(pair)) {
            self.set(slot, word);
            self.len += 1;
            return None;
        }
        let victim = self.slots(pair).min_by_key(|&slot| worth(self.payload(slot)))?;
        let evicted = self.payload(victim);
        self.set(victim, word);
        Some(evicted)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(u64) -> bool) {
        for slot in (0..self.buckets * BUCKET_SLOTS).map(Slot) {
            if self.word(slot) != EMPTY && !keep(self.payload(slot)) {
                self.remove(slot);
            }
        }
    }

    /// Prefers the home bucket while it is roomy, so that most hits read one cache line.
    #[inline]
    fn vacancy(&self, [home, other]: [usize; 2]) -> Option<Slot> {
        let (at_home, elsewhere) = (self.matches(home, EMPTY), self.matches(other, EMPTY));
        if at_home.count_ones() >= elsewhere.count_ones().min(4) {
            self.first_of(home, at_home)
        } else {
            self.first_of(other, elsewhere)
        }
    }

    /// Frees a slot in two full buckets by moving an entry to its other bucket.
    #[cold]
    fn vacate(&mut self, pair: [usize; 2]) -> Option<Slot> {
        let (from, to) = self.slots(pair).find_map(|slot| {
            let other = self.other_bucket(slot.0 / BUCKET_SLOTS, self.tag_of(self.word(slot)));
            Some((slot, self.find_in(other, EMPTY)?))
        })?;
        self.set(to, self.word(from));
        Some(from)
    }

    fn slots(&self, pair: [usize; 2]) -> impl Iterator<Item = Slot> + use<> {
        let starts = pair.map(|bucket| bucket * BUCKET_SLOTS);
        starts.into_iter().flat_map(|start| start..start + BUCKET_SLOTS).map(Slot)
    }

    #[inline]
    fn find_in(&self, bucket: usize, tag: u64) -> Option<Slot> {
        self.first_of(bucket, self.matches(bucket, tag))
    }

    #[inline]
    fn first_of(&self, bucket: usize, matches: u32) -> Option<Slot> {
        (matches != 0).then(|| Slot(bucket * BUCKET_SLOTS + matches.trailing_zeros() as usize))
    }

    /// A bit for each slot of the bucket that has this tag.
    #[inline]
    fn matches(&self, bucket: usize, tag: u64) -> u32 {
        let words = self.bytes.as_chunks::<BUCKET_BYTES>().0[bucket].as_chunks().0;
        // In 32 bits, so that even SSE2 compares four at once.
        let mask = self.tag_of(u64::MAX) as u32;
        let has_tag = |word| u32::from(u64::from_ne_bytes(word) as u32 & mask == tag as u32);
        (0..BUCKET_SLOTS).fold(0, |bits, at| bits | has_tag(words[at]) << at)
    }

    #[inline]
    fn locate(&self, hash: u64) -> (usize, u64) {
        (reduce(hash.wrapping_mul(self.stripes), self.buckets), self.tag_of(hash).max(1))
    }

    #[inline]
    fn other_bucket(&self, bucket: usize, tag: u64) -> usize {
        let sum = reduce(tag.wrapping_mul(0x9e37_79b9_7f4a_7c15), self.buckets);
        if sum >= bucket { sum - bucket } else { sum + self.buckets - bucket }
    }

    #[inline]
    fn tag_of(&self, word: u64) -> u64 {
        word & ((1 << self.tag_bits) - 1)
    }

    #[inline]
    fn word(&self, slot: Slot) -> u64 {
        u64::from_ne_bytes(self.bytes.as_chunks().0[slot.0])
    }

    #[inline]
    fn set(&mut self, slot: Slot, word: u64) {
        self.bytes.as_chunks_mut().0[slot.0] = word.to_ne_bytes();
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::collections::VecDeque;

    use super::*;

    fn table(count: usize, stripes: usize) -> Table {
        Table::new(buckets(count), stripes, 32)
    }

    #[test]
    fn churn_at_full_capacity_hardly_ever_evicts() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut table = table(2_000, 64);
        let mut held = VecDeque::new();
        let mut evictions = 0;
        for payload in 0..500_000 {
            if held.len() == table.capacity() {
                let (hash, payload) = held.pop_front().unwrap();
                if let Some(slot) = table.find(hash) {
                    assert_eq!(table.payload(slot), payload);
                    table.remove(slot);
                }
            }
            let hash = rng.u64(..);
            evictions += u32::from(table.insert(hash, payload, |payload| payload).is_some());
            held.push_back((hash, payload));
        }
        assert!(evictions < 50, "{evictions} evictions");
        let found = held.iter().filter(|(hash, _)| table.find(*hash).is_some()).count();
        assert_eq!(found, table.len());
    }

    #[test]
    fn a_table_has_room_for_what_it_was_sized_for_in_buckets_of_one_cache_line() {
        let table = table(Table::buckets_for(700) as usize, 1);
        assert_eq!((table.capacity(), BUCKET_BYTES), (700, 64));
        assert!(table.buckets(1).iter().all(|&start| core::ptr::from_ref(start).addr() % 64 == 0));
    }

    #[test]
    fn a_full_table_evicts_the_least_worthy() {
        let mut table = table(1, 1);
        for n in 1..=8 {
            assert_eq!(table.insert(n, n * 10, |payload| payload), None);
        }
        assert_eq!(table.insert(9, 90, |payload| payload), Some(10));
        assert!(table.find(1).is_none() && table.find(9).is_some());
    }
}
