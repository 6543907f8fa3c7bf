//! Reading a stretch of a log, from wherever its bytes are.

use core::ops::Range;

use super::Log;
use crate::aligned::{align_down, align_up};
use crate::format::{Checkpoint, Mark, RECORD_ALIGN, Summary};
use crate::{Disk, Platform};

/// A read for the host to perform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskRead {
    /// Where to start in the data file.
    pub offset: u64,
    /// The part of the buffer to fill.
    pub range: Range<usize>,
}

impl<P: Platform> Log<P> {
    /// Fills `buf` from `start` as far as the write buffer can, and returns the
    /// reads for the rest: one, or two where the log wraps.
    ///
    /// No lock guards the bytes on disk. If they were overwritten meanwhile,
    /// they fail their checksum.
    #[inline]
    pub fn gather(&self, start: u64, buf: &mut [u8]) -> impl Iterator<Item = DiskRead> + use<P> {
        let mut end = start + buf.len() as u64;
        while end > self.floor() && end > start {
            // Newest first, as the flusher moves the floor up from the oldest.
            let state = self.state.lock();
            let piece = end.saturating_sub(self.piece_bytes() as u64);
            let from = align_down(piece, self.layout.block).clamp(start, end).max(self.floor());
            if from < end {
                state.buffer.read(from, &mut buf[(from - start) as usize..(end - start) as usize]);
                end = from;
            }
        }
        let len = (end - start) as usize;
        let (offset, before_wrap) = self.on_disk(start);
        let split = before_wrap.min(len as u64) as usize;
        let wrapped = DiskRead { offset: self.layout.log_offset(self.number), range: split..len };
        [DiskRead { offset, range: 0..split }, wrapped]
            .into_iter()
            .filter(|read| !read.range.is_empty())
    }

    /// Reads `positions` by whole blocks, and returns where they are in `buf`.
    pub async fn read(
        &self,
        disk: &mut impl Disk,
        positions: Range<u64>,
        buf: &mut [u8],
    ) -> Option<Range<usize>> {
        let start = align_down(positions.start, self.layout.block);
        let buf = buf.get_mut(..(align_up(positions.end, self.layout.block) - start) as usize)?;
        for read in self.gather(start, buf) {
            disk.read(read.offset, &mut buf[read.range]).await.ok()?;
        }
        Some((positions.start - start) as usize..(positions.end - start) as usize)
    }

    /// Reads a sealed segment's summary, and returns the segment's start and
    /// where its marks are in `buf`. `None` means that they are lost.
    pub async fn read_summary(
        &self,
        platform: &P,
        disk: &mut impl Disk,
        segment: u64,
        buf: &mut [u8],
    ) -> Option<(u64, Range<usize>)> {
        let (offset, marks) = self.journal.summary(platform, segment);
        let position = self.position(offset);
        let record = self.read(disk, position..position + Summary::len_for(marks), buf).await?;
        let summary = Summary::parse::<P>(segment, &buf[record.clone()], self.seed, position)?;
        let first = record.start + Summary::MARKS_OFFSET;
        self.holds(&summary).then_some((summary.start, first..first + size_of_val(summary.marks)))
    }

    /// The number of marks in its summaries, by the journal.
    pub fn sealed_marks(&self, platform: &P) -> usize {
        let Checkpoint { first_segment, open_segment, .. } = self.state.lock().checkpoint;
        (first_segment..open_segment).map(|segment| self.journal.summary(platform, segment).1).sum()
    }

    /// Whether the segment is among the sealed ones, as it must be whatever its check says.
    fn holds(&self, summary: &Summary) -> bool {
        let Checkpoint { tail, open_start, .. } = self.state.lock().checkpoint;
        let len: u64 = summary.marks.iter().map(|mark| Mark::decode(mark).len).sum();
        tail <= summary.start
            && summary.start.saturating_add(len) <= open_start
            && summary.start.is_multiple_of(RECORD_ALIGN as u64)
    }
}
