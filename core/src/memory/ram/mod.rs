//! One stripe's part of the RAM tier: S3-FIFO in a fixed arena.
//!
//! New entries join the small queue, and move to the main one if they are hit
//! twice. Entries lie in the arena in queue order, so there is no allocator,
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
use super::table::Table;
use crate::Millis;
use crate::format::Record;

/// The table's and the ghosts' bytes for each entry that the arena could hold.
const OVERHEAD_PER_ENTRY: usize = 14;
/// Bounds how long one insert holds the stripe's lock, when all it meets is hot.
const MAX_MOVED_BYTES: usize = 256 << 10;

/// Told the hash of each evicted entry that had been hit.
type OnEvictHot<'a> = &'a mut dyn FnMut(u64);

/// An entry that was found, and not yet counted as a hit.
pub(crate) struct Found<'a> {
    entry: &'a mut [u8],
    item: Item,
}

impl<'a> Found<'a> {
    pub fn expires(&self) -> Millis {
        self.item.expires
    }

    pub fn value_len(&self) -> usize {
        self.item.value_len
    }

    #[inline]
    pub fn hit(self) -> &'a [u8] {
        let State { frequency, hit, .. } = self.item.state;
        // A hot entry's cache line stays clean, and so shared among the cores.
        if frequency < MAX_HITS || !hit {
            State { frequency: (frequency + 1).min(MAX_HITS), hit: true, removed: false }
                .write(self.entry);
        }
        &self.entry[Item::HEADER_LEN + self.item.key_len..][..self.item.value_len]
    }
}

pub(crate) struct Ram {
    arena: Box<[u8]>,
    /// The offset of each live entry, in units of 8 bytes.
    table: Table,
    small: Queue,
    main: Queue,
    ghosts: Ghosts,
}

impl Ram {
    pub fn new(bytes: usize, stripes: usize) -> Self {
        let entries = bytes / (MIN_SIZE + OVERHEAD_PER_ENTRY);
        let (small, all) = (entries / 10 * MIN_SIZE, entries * MIN_SIZE);
        Self {
            arena: vec![0; all].into(),
            table: Table::new(Table::buckets_for(entries as u64) as usize, stripes, u32::BITS),
            small: Queue::new(0..small),
            main: Queue::new(small..all),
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

    #[inline]
    pub fn find(&mut self, hash: u64, key: &[u8]) -> Option<Found<'_>> {
        let offset = self.offset_of(hash)?;
        let entry = &mut self.arena[offset..];
        let item = Item::read(entry);
        // With equal bytes, equal hashes prove the same space.
        (item.hash == hash && entry[Item::HEADER_LEN..][..item.key_len] == *key)
            .then_some(Found { entry, item })
    }

    pub fn contains(&self, hash: u64) -> bool {
        self.offset_of(hash).is_some()
    }

    /// Where a lookup starts.
    #[inline]
    pub fn home(&self, hash: u64) -> &u64 {
        self.table.buckets(hash)[0]
    }

    /// A byte in each of the entry's first cache lines, which are not read to find them.
    #[inline]
    pub fn first_lines(&self, hash: u64) -> impl Iterator<Item = &u8> {
        let entry = self.offset_of(hash).map_or(&[][..], |offset| &self.arena[offset..]);
        entry.iter().step_by(64).take(4)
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
            self.bury(self.table.payload(slot) as usize * 8);
            self.table.remove(slot);
        }
    }

    pub fn clear(&mut self) {
        self.table.retain(|_| false);
        self.small.clear();
        self.main.clear();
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
        let item = Item { hash, expires, value_len: value.len(), key_len: key.len(), state };
        let offset = match old {
            Some((offset, old)) if old.size() == item.size() => offset,
            Some((offset, _)) => {
                self.remove(hash);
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
            self.make_room_in_main(size, &mut budget, hot);
            &mut self.main
        } else {
            self.make_room_in_small(size, &mut budget, hot);
            &mut self.small
        };
        queue.live_bytes += size;
        let offset = queue.push(size);
        if let Some(evicted) = self.table.insert(item.hash, offset as u64 / 8, |_| 0) {
            self.bury(evicted as usize * 8);
        }
        offset
    }

    fn make_room_in_small(&mut self, size: usize, budget: &mut usize, hot: OnEvictHot) {
        while !self.small.fits(size) {
            let Some((offset, mut item)) = pop(&mut self.small, &self.arena) else { continue };
            if item.state.frequency >= 2 || self.main.fits(item.size()) || self.main_is_sparse() {
                self.make_room_in_main(item.size(), budget, hot);
                self.small.live_bytes -= item.size();
                self.main.live_bytes += item.size();
                item.state.frequency = 0;
                self.move_to_main(offset, &item);
            } else {
                self.ghosts.add(item.hash);
                self.evict(&item, hot);
            }
        }
    }

    fn make_room_in_main(&mut self, size: usize, budget: &mut usize, hot: OnEvictHot) {
        while !self.main.fits(size) {
            let Some((offset, mut item)) = pop(&mut self.main, &self.arena) else { continue };
            if (item.state.frequency > 0 || self.main_is_sparse()) && *budget >= item.size() {
                *budget -= item.size();
                item.state.frequency = item.state.frequency.saturating_sub(1);
                self.move_to_main(offset, &item);
            } else {
                self.evict(&item, hot);
            }
        }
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
        self.table.set_payload(slot, to as u64 / 8);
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
        queue.live_bytes -= Item::read(entry).size();
        State { removed: true, ..State::default() }.write(entry);
    }

    #[inline]
    fn offset_of(&self, hash: u64) -> Option<usize> {
        self.table.find(hash).map(|slot| self.table.payload(slot) as usize * 8)
    }
}

/// Takes a queue's oldest entry, with its offset. `None` if that was a hole.
fn pop(queue: &mut Queue, arena: &[u8]) -> Option<(usize, Item)> {
    let offset = queue.oldest();
    let item = Item::read(&arena[offset..]);
    queue.pop(item.size());
    (!item.state.removed).then_some((offset, item))
}
