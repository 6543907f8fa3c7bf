//! One stripe's part of the RAM tier: S3-FIFO in a fixed arena.
//!
//! New entries join the small queue, and move to the main one if they are hit
//! twice. Until those fill half of it, the others pass through it as guests,
//! so that its room isn't held by whatever came first. Entries lie in the arena in queue order, so there is no allocator,
//! and a hit reads one bucket and one run of bytes.

mod ghosts;
mod item;
mod queue;
#[cfg(test)]
mod tests;

use alloc::{boxed::Box, vec};

use self::ghosts::Ghosts;
use self::item::{Item, MIN_SIZE, State};
use self::queue::Queue;
use super::MAX_HITS;
use super::table::{Table, buckets};
use crate::Millis;
use crate::format::Record;

/// The table's and the ghosts' bytes for each entry that the arena could hold.
const OVERHEAD_PER_ENTRY: usize = 14;
/// Bounds how long one insert holds the stripe's lock, when all it meets is hot.
const MAX_MOVED_BYTES: usize = 256 << 10;

/// The hits that earn an entry its place in the main queue.
const PROOF_HITS: u8 = 2;
const LINE: usize = 64;
/// Past these, the processor sees the pattern by itself.
const MAX_PREFETCHED_LINES: usize = 20;

/// Told the hash of each evicted entry that had been hit.
type OnEvictHot<'a> = &'a mut dyn FnMut(u64);

/// An entry that was found.
pub(crate) struct Found<'a> {
    pub value: &'a [u8],
    pub expires: Millis,
    /// Whether another hit would change nothing.
    pub is_hot: bool,
}

pub(crate) struct Ram {
    arena: Box<[u8]>,
    /// Each live entry's offset, in units of 8 bytes. The bits that are left above it hold the
    /// number of its cache lines to prefetch.
    table: Table,
    offset_bits: u32,
    small: Queue,
    main: Queue,
    /// The part of the main queue's live bytes that is guests.
    guest_bytes: usize,
    ghosts: Ghosts,
}

impl Ram {
    pub fn new(bytes: usize, stripes: usize) -> Self {
        let entries = bytes / (MIN_SIZE + OVERHEAD_PER_ENTRY);
        let (small, all) = (entries / 10 * MIN_SIZE, entries * MIN_SIZE);
        let buckets = buckets(Table::buckets_for(entries as u64).max(1) as usize);
        Self {
            arena: vec![0; all].into(),
            table: Table::new(buckets, stripes, u32::BITS),
            offset_bits: (all / 8).next_power_of_two().ilog2(),
            small: Queue::new(0..small),
            main: Queue::new(small..all),
            guest_bytes: 0,
            ghosts: Ghosts::new(entries),
        }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn max_len(&self) -> usize {
        self.arena.len() / MIN_SIZE
    }

    pub fn used_bytes(&self) -> usize {
        self.small.live_bytes + self.main.live_bytes
    }

    pub fn capacity(&self) -> usize {
        self.arena.len()
    }

    /// The most that a key and its value may have together, if anything fits.
    pub fn max_body(&self) -> Option<usize> {
        let max_size = self.main.capacity() / 2;
        (max_size >= MIN_SIZE).then(|| max_size.min(u32::MAX as usize) - Item::HEADER_LEN)
    }

    /// `prefetch` gets the entry's lines, so that they come from memory together with its header.
    #[inline(always)]
    pub fn find(&self, hash: u64, key: &[u8], prefetch: impl Fn(&u8)) -> Option<Found<'_>> {
        let entry = &self.arena[self.prefetch(hash, prefetch)?..];
        let item = Item::read(entry);
        let (its_key, rest) = entry[Item::HEADER_LEN..].split_at(item.key_len);
        // With equal bytes, equal hashes prove the same space.
        (item.hash == hash && its_key == key).then(|| Found {
            value: &rest[..item.value_len],
            expires: item.expires,
            is_hot: item.state.frequency == MAX_HITS && item.state.hit,
        })
    }

    #[inline]
    pub fn note_hit(&mut self, hash: u64) {
        if let Some(offset) = self.offset_of(hash) {
            let entry = &mut self.arena[offset..];
            let state = Item::read(entry).state;
            State { frequency: (state.frequency + 1).min(MAX_HITS), hit: true, ..state }
                .write(entry);
        }
    }

    pub fn contains(&self, hash: u64) -> bool {
        self.offset_of(hash).is_some()
    }

    /// Where a lookup starts.
    #[inline]
    pub fn home(&self, hash: u64) -> &u8 {
        self.table.buckets(hash)[0]
    }

    /// Gives `prefetch` a byte in each of the entry's first cache lines, and returns its offset.
    #[inline(always)]
    pub fn prefetch(&self, hash: u64, prefetch: impl Fn(&u8)) -> Option<usize> {
        let payload = self.table.payload(self.table.find(hash)?);
        let (offset, lines) = (self.offset(payload), (payload >> self.offset_bits) as usize);
        let entry = self.arena[offset..].as_chunks::<LINE>().0;
        entry[..lines.min(entry.len())].iter().for_each(|line| prefetch(&line[0]));
        Some(offset)
    }

    /// Whether the entry was hit since this was last asked.
    pub fn take_hit(&mut self, hash: u64) -> bool {
        self.offset_of(hash).is_some_and(|offset| {
            let state = Item::read(&self.arena[offset..]).state;
            State { hit: false, ..state }.write(&mut self.arena[offset..]);
            state.hit
        })
    }

    pub fn remove(&mut self, hash: u64) {
        if let Some(slot) = self.table.find(hash) {
            self.bury(self.offset(self.table.payload(slot)));
            self.table.remove(slot);
        }
    }

    pub fn clear(&mut self) {
        self.table.retain(|_| false);
        self.small.clear();
        self.main.clear();
        self.guest_bytes = 0;
    }

    /// Replaces the entry for `hash`. One that is too large only removes the old.
    /// One that comes with `hits` has proved itself.
    pub fn insert(&mut self, hash: u64, record: &Record, hits: u8, hot: OnEvictHot) {
        let Record { key, value, expires, .. } = *record;
        if self.max_body().is_none_or(|max| key.len() + value.len() > max) {
            return self.remove(hash);
        }
        let old = self.offset_of(hash).map(|offset| (offset, Item::read(&self.arena[offset..])));
        let mut state = old.map(|(_, old)| old.state).unwrap_or_default();
        state.frequency = state.frequency.max(hits);
        let mut item = Item { hash, expires, value_len: value.len(), key_len: key.len(), state };
        let offset = match old {
            Some((offset, old)) if old.size() == item.size() => offset,
            Some((offset, _)) => {
                self.remove(hash);
                item.state.guest = false;
                self.allocate(&item, hits > 0 || self.main.contains(offset), hot)
            }
            None => {
                let was_ghost = self.ghosts.take(hash, self.table.len());
                self.allocate(&item, hits > 0 || was_ghost, hot)
            }
        };
        let entry = &mut self.arena[offset..];
        item.write(entry);
        entry[Item::HEADER_LEN..][..key.len()].copy_from_slice(key);
        entry[Item::HEADER_LEN + key.len()..][..value.len()].copy_from_slice(value);
    }

    fn allocate(&mut self, item: &Item, proven: bool, hot: OnEvictHot) -> usize {
        let size = item.size();
        let mut budget = MAX_MOVED_BYTES + 4 * size;
        let queue = if proven || size > self.small.capacity() / 2 {
            self.make_room_in_main(size, false, &mut budget, hot);
            &mut self.main
        } else {
            self.make_room_in_small(size, &mut budget, hot);
            &mut self.small
        };
        queue.live_bytes += size;
        let offset = queue.push(size);
        if let Some(evicted) = self.table.insert(item.hash, self.payload(offset, item), |_| 0) {
            self.bury(self.offset(evicted));
        }
        offset
    }

    fn make_room_in_small(&mut self, size: usize, budget: &mut usize, hot: OnEvictHot) {
        while !self.small.fits(size) {
            let Some((offset, mut item)) = pop(&mut self.small, &self.arena) else { continue };
            let (size, guest) = (item.size(), item.state.frequency < PROOF_HITS);
            let is_welcome =
                !guest || self.main.fits(size) || self.main_is_sparse() || self.takes_guests();
            if is_welcome && self.make_room_in_main(size, guest, budget, hot) {
                self.small.live_bytes -= size;
                self.main.live_bytes += size;
                self.guest_bytes += if guest { size } else { 0 };
                let frequency = if guest { item.state.frequency } else { 0 };
                item.state = State { frequency, guest, ..item.state };
                self.move_to_main(offset, &item);
            } else {
                self.ghosts.add(item.hash);
                self.evict(&item, hot);
            }
        }
    }

    /// It fails only for a guest, which is not worth evicting a hot entry for.
    fn make_room_in_main(
        &mut self,
        size: usize,
        is_for_guest: bool,
        budget: &mut usize,
        hot: OnEvictHot,
    ) -> bool {
        while !self.main.fits(size) {
            let next = Item::read(&self.arena[self.main.oldest()..]);
            if is_for_guest && *budget < next.size() {
                return false;
            }
            let Some((offset, mut item)) = pop(&mut self.main, &self.arena) else { continue };
            let State { frequency, guest, .. } = item.state;
            let is_safe = self.main_is_sparse() || (!guest && self.takes_guests());
            let has_earned = frequency >= if guest { PROOF_HITS } else { 1 };
            if (is_safe || has_earned) && *budget >= item.size() {
                *budget -= item.size();
                if guest && has_earned {
                    self.guest_bytes -= item.size();
                    (item.state.guest, item.state.frequency) = (false, 0);
                } else if !is_safe {
                    item.state.frequency -= 1;
                }
                self.move_to_main(offset, &item);
            } else {
                if guest {
                    self.ghosts.add(item.hash);
                }
                self.evict(&item, hot);
            }
        }
        true
    }

    fn takes_guests(&self) -> bool {
        self.main.live_bytes - self.guest_bytes < self.main.capacity() / 2
    }

    /// Whether removals left so many holes that closing them beats evicting.
    fn main_is_sparse(&self) -> bool {
        self.main.live_bytes < self.main.capacity() / 4 * 3
    }

    fn move_to_main(&mut self, from: usize, item: &Item) {
        let to = self.main.push(item.size());
        self.arena.copy_within(from..from + item.size(), to);
        item.state.write(&mut self.arena[to..]);
        let slot = self.table.find(item.hash).expect("a live entry is in the table");
        self.table.set_payload(slot, self.payload(to, item));
    }

    fn evict(&mut self, item: &Item, hot: OnEvictHot) {
        self.remove(item.hash);
        if item.state.hit {
            hot(item.hash);
        }
    }

    /// Leaves a hole, which its queue skips when it gets there.
    fn bury(&mut self, offset: usize) {
        let entry = &mut self.arena[offset..];
        let queue = if self.main.contains(offset) { &mut self.main } else { &mut self.small };
        let item = Item::read(entry);
        queue.live_bytes -= item.size();
        self.guest_bytes -= if item.state.guest { item.size() } else { 0 };
        State { removed: true, ..State::default() }.write(entry);
    }

    #[inline]
    fn offset_of(&self, hash: u64) -> Option<usize> {
        self.table.find(hash).map(|slot| self.offset(self.table.payload(slot)))
    }

    #[inline]
    fn offset(&self, payload: u64) -> usize {
        (payload & ((1 << self.offset_bits) - 1)) as usize * 8
    }

    fn payload(&self, offset: usize, item: &Item) -> u64 {
        let lines = (item.size().div_ceil(LINE) + 1).min(MAX_PREFETCHED_LINES);
        ((lines as u64) << self.offset_bits) | (offset as u64 / 8)
    }
}

/// Takes a queue's oldest entry, with its offset. `None` if that was a hole.
fn pop(queue: &mut Queue, arena: &[u8]) -> Option<(usize, Item)> {
    let offset = queue.oldest();
    let item = Item::read(&arena[offset..]);
    queue.pop(item.size());
    (!item.state.removed).then_some((offset, item))
}
