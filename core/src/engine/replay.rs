//! Recovery: rebuilding one log's index from its marks, oldest first.
//!
//! It is the same after a clean stop and a crash, reads no value, and adds
//! nothing to the log, so it can be repeated or cut short at no cost.

use super::StripeLock;
use crate::aligned::align_down;
use crate::format::{Kind, Mark};
use crate::log::Log;
use crate::memory::{Entry, Index, reduce};
use crate::{AlignedBuf, Disk, Plan, Platform};

/// Marks whose buckets are fetched from memory together.
const BATCH: usize = 32;

/// The recovery of one log.
#[must_use = "a log is only recovered by running its replay"]
pub struct Replay<'a, P: Platform> {
    pub(super) platform: &'a P,
    pub(super) log: &'a Log<P>,
    /// The log's own.
    pub(super) stripes: &'a mut [StripeLock<P>],
    pub(super) all_stripes: usize,
    /// Whether the marks will touch most of the index's pages.
    pub(super) is_dense: bool,
}

impl<'a, P: Platform> Replay<'a, P> {
    /// Replays the log, and returns how many of its summaries were unreadable.
    /// All that was older than those is dropped, for good.
    pub async fn run(mut self, disk: &mut impl Disk) -> u64 {
        let (log, platform) = (self.log, self.platform);
        let [.., summary_len] = Plan::flusher_buffer_lens(&log.layout, log.chunk_bytes);
        let mut buf = AlignedBuf::new(summary_len, log.layout.block);
        let head = log.state.lock().head;
        let written = log.state.lock().checkpoint.written;

        self.retire_unwritten(written);

        // The flusher writes the head's block again, so the buffer needs its start.
        let floor = align_down(head, log.layout.block);
        let block = &mut buf[..log.layout.block];
        if head > floor && disk.read(log.on_disk(floor).0, block).await.is_ok() {
            log.state.lock().buffer.write(floor, block);
        }
        let mut checkpoint = {
            let mut state = log.state.lock();
            state.checkpoint.written = head;
            log.publish(platform, &state);
            state.checkpoint
        };

        if self.is_dense {
            self.stripes.iter_mut().for_each(|stripe| stripe.get_mut().index.touch());
        }
        let mut damaged = 0;
        let mut tail = None;
        for segment in checkpoint.first_segment..checkpoint.open_segment {
            if let Some((start, marks)) = log.read_summary(platform, disk, segment, &mut buf).await
            {
                tail = tail.or(Some(start));
                self.apply_summary(start, buf[marks].as_chunks().0);
            } else {
                // Any older value may have been deleted or replaced in there.
                self.stripes.iter_mut().for_each(|stripe| stripe.get_mut().index.retain(|_| false));
                (checkpoint.first_segment, tail) = (segment + 1, None);
                damaged += 1;
            }
        }
        let mut offset = log.offset(checkpoint.open_start);
        for (_, mark) in self.open_marks() {
            offset = self.apply(offset, mark);
        }

        checkpoint.tail = tail.unwrap_or(checkpoint.open_start);
        let mut state = log.state.lock();
        (state.checkpoint, state.is_replayed) = (checkpoint, true);
        log.publish(platform, &state);
        damaged
    }

    /// Amends the marks whose records died in the buffer. A lost put still
    /// kills the older value; a lost copy leaves its original standing.
    fn retire_unwritten(&self, written: u64) {
        let mut end = self.log.state.lock().checkpoint.open_start;
        for (number, mark) in self.open_marks() {
            end += mark.len;
            if end > written && mark.kind.holds_value() {
                let kind = if mark.kind == Kind::Put { Kind::Delete } else { Kind::Gap };
                self.log.journal.amend(self.platform, number, Mark { kind, ..mark });
            }
        }
    }

    fn open_marks(&self) -> impl Iterator<Item = (u64, Mark)> + use<'a, P> {
        let (log, platform) = (self.log, self.platform);
        let state = log.state.lock();
        (state.checkpoint.first_mark..state.next_mark).map(move |number| {
            (number, log.journal.mark(platform, number).expect("the journal was just checked"))
        })
    }

    fn apply_summary(&mut self, start: u64, marks: &[[u8; Mark::ENCODED_LEN]]) {
        let mut offset = self.log.offset(start);
        for batch in marks.chunks(BATCH) {
            for hash in batch.iter().map(|mark| Mark::decode(mark).hash) {
                self.index(hash).buckets(hash).into_iter().for_each(P::prefetch);
            }
            for mark in batch {
                offset = self.apply(offset, Mark::decode(mark));
            }
        }
    }

    /// Does to the index what the mutation did, and returns the next mark's offset.
    #[inline]
    fn apply(&mut self, offset: u64, mark: Mark) -> u64 {
        match mark.kind {
            Kind::Put | Kind::Copy => {
                self.index(mark.hash).set(mark.hash, Entry::new(offset, mark.len, 0));
            }
            Kind::Delete => self.index(mark.hash).remove(mark.hash),
            Kind::Gap => {}
        }
        let (next, log_bytes) = (offset + mark.len, self.log.layout.log_bytes);
        if next < log_bytes { next } else { next - log_bytes }
    }

    /// A hash of another log gets the nearest stripe. A summary's own mark has hash 0.
    #[inline]
    fn index(&mut self, hash: u64) -> &mut Index {
        let first = self.log.number * self.stripes.len();
        let stripe = reduce(hash, self.all_stripes).saturating_sub(first);
        &mut self.stripes[stripe.min(self.stripes.len() - 1)].get_mut().index
    }
}
