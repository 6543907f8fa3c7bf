//! Reclaiming: moving the tail past the oldest segment.
//!
//! Always oldest first, so that a value is gone before the mark that killed it.

use core::mem;
use core::ops::Range;

use super::Flusher;
use crate::format::{Kind, Mark, Record, Role};
use crate::log::{Append, Appended, Blocked};
use crate::memory::{Entry, Stripe};
use crate::{AlignedBuf, Disk, Layout, Platform};

/// Survivors this close are read together, along with what lies between them.
const READ_GAP: u64 = 32 << 10;

/// The progress through the oldest segment.
#[derive(Default)]
pub(super) struct Reclaim {
    /// Its summary, in which every mark but the survivors' has become a gap.
    summary: AlignedBuf,
    /// The marks in there that are still to be done.
    marks: Range<usize>,
    /// The position of the first of those.
    position: u64,
    /// The end of the last copy.
    copied_to: u64,
    records: AlignedBuf,
    /// The bytes that may be copied forward. Each segment adds half of its
    /// own, so reclaiming always gains room, yet a hot stretch survives whole.
    credit: u64,
    max_credit: u64,
}

impl Reclaim {
    pub fn new(layout: &Layout, summary: AlignedBuf, records: AlignedBuf) -> Self {
        let max_credit = (32 * layout.segment_bytes).min(32 << 20);
        Self { summary, records, credit: max_credit, max_credit, ..Self::default() }
    }

    /// The marks that are still to be done, with their positions.
    fn remaining(&self) -> impl Iterator<Item = (u64, Mark)> {
        let marks = self.summary[self.marks.clone()].as_chunks().0.iter().map(Mark::decode);
        marks.scan(self.position, |next, mark| Some((mem::replace(next, *next + mark.len), mark)))
    }

    fn advance(&mut self, mark: Mark) {
        self.marks.start += Mark::ENCODED_LEN;
        self.position += mark.len;
    }

    /// The next run of survivors that one read of `max_len` bytes can get.
    fn next_window(&self, max_len: u64) -> Option<Range<u64>> {
        let mut survivors = self.remaining().filter(|(_, mark)| mark.kind.holds_value());
        let mut window = survivors.next().map(|(position, mark)| position..position + mark.len)?;
        for (position, mark) in survivors {
            if position - window.end > READ_GAP || position + mark.len - window.start > max_len {
                break;
            }
            window.end = position + mark.len;
        }
        Some(window)
    }
}

impl<P: Platform> Flusher<'_, P> {
    /// Evicts the oldest segment's cold entries, and leaves the hot ones to `copy_forward`.
    pub(super) async fn reclaim(&mut self, disk: &mut impl Disk) {
        let log = self.log;
        let oldest = log.state.lock().checkpoint;
        let summary = &mut self.reclaim.summary;
        let read = log.read_summary(self.engine.platform(), disk, oldest.first_segment, summary);
        let Some((start, marks)) = read.await else {
            // Its entries go when the next summary, or the journal, says where it ended.
            let is_last = oldest.sealed_segments() == 1;
            let tail = if is_last { oldest.open_start } else { oldest.tail };
            return self.drop_before(tail, oldest.first_segment + 1);
        };
        if start != oldest.tail {
            self.drop_before(start, oldest.first_segment);
        }

        let (max_len, keeps_unread) = (self.max_copy_len(), self.is_mostly_dead());
        let (mut position, mut evictions, mut survivors) = (start, 0, 0);
        for encoded in self.reclaim.summary[marks.clone()].as_chunks_mut().0 {
            let mark = Mark::decode(encoded);
            let mut survives = false;
            if mark.kind.holds_value() {
                let mut stripe = self.engine.stripe(mark.hash).write();
                let entry = stripe.index.get(mark.hash);
                if entry.is_some_and(|entry| entry.offset() == log.offset(position)) {
                    let was_hit =
                        stripe.ram.take_hit(mark.hash) || entry.is_some_and(|e| e.hits() > 0);
                    // Half of the credit is kept for entries that were hit.
                    let kept = if was_hit { 0 } else { self.reclaim.max_credit / 2 };
                    let most = max_len.min(self.reclaim.credit.saturating_sub(kept));
                    survives = (was_hit || keeps_unread) && (1..=most).contains(&mark.len);
                    if !survives {
                        stripe.remove(mark.hash);
                        evictions += 1;
                    }
                }
            }
            if survives {
                self.reclaim.credit -= mark.len;
                survivors += 1;
            } else {
                *encoded = Mark { kind: Kind::Gap, ..mark }.encode();
            }
            position += mark.len;
        }

        let reclaim = &mut self.reclaim;
        reclaim.credit = (reclaim.credit + (position - start) / 2).min(reclaim.max_credit);
        (reclaim.marks, reclaim.position) = (marks, start);
        let mut state = log.state.lock();
        state.counts.evictions += evictions;
        state.copying = survivors > 0;
        drop(state);
        if survivors == 0 {
            self.move_tail(position, oldest.first_segment + 1);
        }
    }

    /// Copies the next run of survivors to the head, or finishes the segment.
    pub(super) async fn copy_forward(&mut self, disk: &mut impl Disk) {
        let Some(window) = self.reclaim.next_window(self.max_copy_len()) else {
            // Until the copies are on disk, a crash needs the originals.
            self.write_up_to(disk, self.reclaim.copied_to).await;
            let len: u64 = self.reclaim.remaining().map(|(_, mark)| mark.len).sum();
            let segment = self.log.state.lock().checkpoint.first_segment;
            return self.move_tail(self.reclaim.position + len, segment + 1);
        };
        let mut records = mem::take(&mut self.reclaim.records);
        let bytes = self.log.read(disk, window.clone(), &mut records).await.map(|at| &records[at]);
        while self.reclaim.position < window.end {
            let Some((position, mark)) = self.reclaim.remaining().next() else { break };
            if mark.kind.holds_value() {
                let bytes = bytes.map(|bytes| &bytes[(position - window.start) as usize..]);
                if !self.copy_or_evict(disk, position, mark, bytes).await {
                    break;
                }
            }
            self.reclaim.advance(mark);
        }
        self.reclaim.records = records;
    }

    /// Returns false if the survivor has to wait for another job.
    async fn copy_or_evict(
        &mut self,
        disk: &mut impl Disk,
        from: u64,
        mark: Mark,
        bytes: Option<&[u8]>,
    ) -> bool {
        let (log, platform) = (self.log, self.platform());
        let stripe = self.engine.stripe(mark.hash);
        let original = |stripe: &Stripe| {
            stripe.index.get(mark.hash).filter(|entry| entry.offset() == log.offset(from))
        };
        let record = bytes.and_then(|bytes| Record::parse::<P>(Role::Value, bytes, log.seed, from));
        // Or the flusher would wait for bytes that never come.
        let record = record.filter(|record| record.stored_len() == mark.len);
        if let Some(record) =
            record.filter(|record| !self.engine.has_expired(mark.hash, record.expires))
        {
            let attempt = |append: &mut _| {
                let mut stripe = stripe.write();
                // A newer value or a delete came first, so there is no place for this one.
                let hits = original(&stripe).ok_or(Blocked::Disk)?.hits().saturating_sub(1);
                let appended = log.append(platform, &mut log.state.lock(), append)?;
                if let Appended::Whole(to) = appended {
                    stripe.index.set(mark.hash, Entry::new(log.offset(to), mark.len, hits));
                }
                Ok(appended)
            };
            match self.append(disk, Append::new(Kind::Copy, mark.hash, record), attempt).await {
                Ok(to) => {
                    self.reclaim.copied_to = to + mark.len;
                    log.state.lock().counts.copied_bytes += mark.len;
                    return true;
                }
                Err(Blocked::Stream) => return false,
                Err(Blocked::Journal) if log.can_seal(&log.state.lock()) => return false,
                Err(_) => {}
            }
        }
        let mut stripe = stripe.write();
        if original(&stripe).is_some() {
            stripe.remove(mark.hash);
            stripe.counts.corruptions += u64::from(bytes.is_some() && record.is_none());
            log.state.lock().counts.evictions += 1;
        }
        true
    }

    /// Forgets all that the log holds now. Later appends are kept.
    pub(super) fn drop_all(&mut self) {
        let (head, next_mark, clears) = {
            let mut state = self.log.state.lock();
            state.abandon_stream();
            (state.head, state.next_mark, state.clears_asked)
        };
        self.sweep(head);
        let mut state = self.log.state.lock();
        state.checkpoint.drop_before(head, next_mark);
        (state.copying, state.wanted, state.clears_done) = (false, 0, clears);
        self.log.publish(self.platform(), &state);
    }

    /// Whether the log is full of what was replaced or deleted, so that no key need make way.
    fn is_mostly_dead(&self) -> bool {
        let (mut live, mut is_crowded) = (0, false);
        for stripe in self.engine.stripes_of(self.log.number) {
            let index = &stripe.read().index;
            live += index.live_bytes();
            is_crowded |= index.len() > index.capacity() / 8 * 7;
        }
        let state = self.log.state.lock();
        !is_crowded && live < (state.head - state.checkpoint.tail) / 3
    }

    /// Takes back a stripe's request for eviction, once it has room again.
    pub(super) fn recheck_crowding(&self) {
        let crowded = self.log.state.lock().crowded;
        if crowded.is_some_and(|stripe| !self.engine.stripes()[stripe].read().index.is_crowded()) {
            self.log.state.lock().crowded = None;
        }
    }

    /// Moves the tail with no summary to go by.
    fn drop_before(&self, tail: u64, first_segment: u64) {
        if tail > self.log.state.lock().checkpoint.tail {
            let evictions = self.sweep(tail);
            self.log.state.lock().counts.evictions += evictions;
        }
        self.move_tail(tail, first_segment);
    }

    /// Removes the entries before `tail` by searching the whole index, and counts them.
    fn sweep(&self, tail: u64) -> u64 {
        let sweep = |stripe: &mut Stripe| {
            let before = stripe.index.len();
            stripe.index.retain(|entry| self.log.position(entry.offset()) >= tail);
            stripe.ram.clear();
            (before - stripe.index.len()) as u64
        };
        self.engine
            .stripes_of(self.log.number)
            .iter()
            .map(|stripe| sweep(&mut stripe.write()))
            .sum()
    }

    fn move_tail(&self, tail: u64, first_segment: u64) {
        let mut state = self.log.state.lock();
        state.checkpoint.tail = tail;
        state.checkpoint.first_segment = first_segment;
        state.copying = false;
        if !self.log.is_wanted_room_lacking(&state) {
            state.wanted = 0;
        }
        self.log.publish(self.platform(), &state);
    }

    /// The largest record that is copied forward: what the buffer for reading them holds.
    fn max_copy_len(&self) -> u64 {
        (self.log.chunk_bytes + Record::len_for(crate::MAX_KEY_LEN)) as u64
    }
}
