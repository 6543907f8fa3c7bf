//! Summaries: the marks of one segment, stored as a record after it.

use super::{Mark, Record, Role, Seed};
use crate::Platform;

/// A checked summary.
#[derive(Clone, Copy)]
pub(crate) struct Summary<'a> {
    /// The position of the segment's first byte.
    pub start: u64,
    pub marks: &'a [[u8; Mark::ENCODED_LEN]],
}

impl<'a> Summary<'a> {
    /// Where the marks start in the stored record.
    pub const MARKS_OFFSET: usize = Record::HEADER_LEN + size_of::<u64>();

    /// The room in the log for a summary of `marks` marks.
    pub const fn len_for(marks: usize) -> u64 {
        Record::len_for(size_of::<u64>() + marks * Mark::ENCODED_LEN) as u64
    }

    /// The record for segment `number`, which starts at `start` (little-endian).
    pub fn record<P: Platform>(number: u64, start: &'a [u8; 8], marks: &'a [u8]) -> Record<'a> {
        let mut record = Record::new::<P>(Role::Summary, start, marks);
        record.space = number;
        record
    }

    /// The summary at the start of `bytes`, if it is whole and is segment `number`'s.
    pub fn parse<P: Platform>(
        number: u64,
        bytes: &'a [u8],
        seed: Seed,
        position: u64,
    ) -> Option<Self> {
        let record = Record::parse::<P>(Role::Summary, bytes, seed, position)?;
        let start = u64::from_le_bytes(record.key.try_into().ok()?);
        let marks = record.value.as_chunks().0;
        (record.space == number).then_some(Self { start, marks })
    }
}
