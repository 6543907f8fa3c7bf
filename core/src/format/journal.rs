//! One log's part of the journal: its checkpoint, its newest marks, and the
//! directory of its summaries.
//!
//! The process can die between any two stores, so every change here takes
//! effect with a single one.

use super::{Mark, RECORD_ALIGN, Seed};
use crate::{Layout, Millis, Platform};

const CHECKPOINT_FIELDS: usize = 8;
/// The words at which the two copies start. Each ends in its check.
const CHECKPOINT_COPIES: [usize; 2] = [0, 16];
/// Counts the marks, so that a damaged one can't pass for the end.
const COUNT_WORD: usize = 32;
const FIRST_SLOT_WORD: usize = 40;
/// No count, position or time gets this far, so that no sum of them overflows.
const FIELD_LIMIT: u64 = 1 << 62;

/// Where a log stands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Checkpoint {
    /// Counts opens and closes, which unmasks a journal from an earlier run.
    pub run: u64,
    /// No later run may take the time to be earlier than this.
    pub time: Millis,
    /// The position of the oldest byte that still counts.
    pub tail: u64,
    /// Everything before this position has been written.
    pub written: u64,
    /// The oldest segment in the directory.
    pub first_segment: u64,
    /// The segment being filled, whose marks are still in the journal.
    pub open_segment: u64,
    /// The open segment's position.
    pub open_start: u64,
    /// The number of the open segment's first mark.
    pub first_mark: u64,
}

impl Checkpoint {
    pub fn sealed_segments(&self) -> u64 {
        self.open_segment - self.first_segment
    }

    /// Forgets every segment, and all else before this position and its mark.
    pub fn drop_before(&mut self, position: u64, mark: u64) {
        (self.tail, self.open_start) = (position, position);
        (self.first_segment, self.first_mark) = (self.open_segment, mark);
    }

    fn to_words(self) -> [u64; CHECKPOINT_FIELDS] {
        let Self { run, time, tail, written, .. } = self;
        let Self { first_segment, open_segment, open_start, first_mark, .. } = self;
        [run, time, tail, written, first_segment, open_segment, open_start, first_mark]
    }

    fn from_words(words: [u64; CHECKPOINT_FIELDS]) -> Self {
        let [run, time, tail, written, first_segment, open_segment, open_start, first_mark] = words;
        Self { run, time, tail, written, first_segment, open_segment, open_start, first_mark }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Journal {
    base: usize,
    /// A power of two.
    slots: usize,
    directory_len: usize,
    seed: Seed,
}

impl Journal {
    /// The words that one log needs.
    pub fn words(layout: &Layout) -> usize {
        FIRST_SLOT_WORD + 2 * layout.journal_marks + layout.directory_len
    }

    pub fn new(layout: &Layout, log: usize, seed: Seed) -> Self {
        Self {
            base: log * Self::words(layout),
            slots: layout.journal_marks,
            directory_len: layout.directory_len,
            seed,
        }
    }

    /// Makes this the journal of an empty log.
    pub fn format(&self, platform: &impl Platform) {
        self.set_count(platform, 0);
        self.publish(platform, &Checkpoint::default());
    }

    /// Writes both copies, so that the one to survive damage is never behind.
    pub fn publish(&self, platform: &impl Platform, checkpoint: &Checkpoint) {
        let words = checkpoint.to_words();
        let check = u64::from(self.seed.check(&words));
        for copy in CHECKPOINT_COPIES {
            for (at, word) in words.into_iter().chain([check]).enumerate() {
                platform.store(self.base + copy + at, word);
            }
        }
    }

    /// The checkpoint, the next mark's number and the log's head, if nothing is damaged.
    pub fn read(&self, platform: &impl Platform) -> Option<(Checkpoint, u64, u64)> {
        let checkpoint = self.checkpoint(platform)?;
        let count = self.count(platform, checkpoint.first_mark)?;
        let lens = (checkpoint.first_mark..count).map(|n| Some(self.mark(platform, n)?.len));
        Some((checkpoint, count, checkpoint.open_start + lens.sum::<Option<u64>>()?))
    }

    fn checkpoint(&self, platform: &impl Platform) -> Option<Checkpoint> {
        CHECKPOINT_COPIES.into_iter().find_map(|copy| {
            let words = core::array::from_fn(|at| platform.load(self.base + copy + at));
            let check = platform.load(self.base + copy + CHECKPOINT_FIELDS);
            let is_whole = check == u64::from(self.seed.check(&words))
                && words.iter().all(|&word| word < FIELD_LIMIT);
            is_whole.then(|| Checkpoint::from_words(words))
        })
    }

    /// Adds the mark with the next `number`.
    #[inline]
    pub fn push(&self, platform: &impl Platform, number: u64, mark: Mark) {
        platform.store(self.slot(number), mark.hash);
        self.amend(platform, number, mark);
        self.set_count(platform, number + 1);
    }

    /// Changes a mark's kind or length, but not its hash.
    #[inline]
    pub fn amend(&self, platform: &impl Platform, number: u64, mark: Mark) {
        platform.store(self.slot(number) + 1, self.shape_word(number, mark));
    }

    #[inline]
    pub fn mark(&self, platform: &impl Platform, number: u64) -> Option<Mark> {
        let slot = self.slot(number);
        let word = platform.load(slot + 1);
        let mark = Mark::from_shape(platform.load(slot), word as u32);
        (word == self.shape_word(number, mark)).then_some(mark)
    }

    /// The number that the next mark gets, given that of the oldest one here.
    fn count(&self, platform: &impl Platform, first_mark: u64) -> Option<u64> {
        let word = platform.load(self.base + COUNT_WORD);
        let held = (word as u32).wrapping_sub(first_mark as u32);
        let count = first_mark + u64::from(held);
        (held as usize <= self.slots && word == self.count_word(count)).then_some(count)
    }

    /// Records where a segment's summary is. The entry needs no check: the summary has one.
    pub fn set_summary(&self, platform: &impl Platform, segment: u64, offset: u64, marks: usize) {
        let word = (offset / RECORD_ALIGN as u64) << 16 | marks as u64;
        platform.store(self.directory_entry(segment), word);
    }

    /// The offset in the log of a segment's summary, and its number of marks.
    pub fn summary(&self, platform: &impl Platform, segment: u64) -> (u64, usize) {
        let word = platform.load(self.directory_entry(segment));
        ((word >> 16) * RECORD_ALIGN as u64, usize::from(word as u16))
    }

    #[inline]
    fn set_count(&self, platform: &impl Platform, count: u64) {
        platform.store(self.base + COUNT_WORD, self.count_word(count));
    }

    #[inline]
    fn count_word(&self, count: u64) -> u64 {
        u64::from(self.seed.check(&[count])) << 32 | u64::from(count as u32)
    }

    #[inline]
    fn shape_word(&self, number: u64, mark: Mark) -> u64 {
        let shape = u64::from(mark.shape());
        u64::from(self.seed.check(&[number, mark.hash, shape])) << 32 | shape
    }

    #[inline]
    fn slot(&self, number: u64) -> usize {
        self.base + FIRST_SLOT_WORD + 2 * (number as usize & (self.slots - 1))
    }

    fn directory_entry(&self, segment: u64) -> usize {
        let entry = (segment % self.directory_len as u64) as usize;
        self.base + FIRST_SLOT_WORD + 2 * self.slots + entry
    }
}
