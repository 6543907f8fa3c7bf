//! The one way into a log, for puts, deletes, copies and summaries alike.

use super::{Log, State};
use crate::format::{Header, Kind, Mark, RECORD_ALIGN, Record};
use crate::{Millis, Platform};

/// A record on its way into a log.
pub(crate) struct Append<'a> {
    mark: Mark,
    record: Record<'a>,
    /// Its position, while it comes in pieces.
    stream: Option<u64>,
}

pub(crate) enum Appended {
    /// The record counts, at this position.
    Whole(u64),
    /// A piece is in. Let others take the lock, and call again.
    Piece,
}

/// What an append must wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blocked {
    /// Another record is streaming.
    Stream,
    /// The journal has no free slot.
    Journal,
    /// The disk has no room before the tail.
    Disk,
    /// The buffer must be written first.
    Buffer,
}

impl<'a> Append<'a> {
    /// A `Kind::Gap` is for a summary, which replay passes over.
    pub fn new(kind: Kind, hash: u64, record: Record<'a>) -> Self {
        Self { mark: Mark { hash, kind, len: record.stored_len() }, record, stream: None }
    }

    pub fn record(&self) -> &Record<'a> {
        &self.record
    }

    pub fn set_expiry(&mut self, expires: Millis) {
        self.record.expires = expires;
    }

    pub fn has_begun(&self) -> bool {
        self.stream.is_some()
    }
}

impl<P: Platform> Log<P> {
    /// Appends the record, or its next piece. If it is for a key, hold that
    /// key's stripe, so that the log's order is the order that readers see.
    #[inline]
    pub fn append(
        &self,
        platform: &P,
        state: &mut State,
        append: &mut Append,
    ) -> Result<Appended, Blocked> {
        let outcome = self.append_piece(platform, state, append);
        self.wake_flusher_if_needed(platform, state);
        outcome
    }

    /// Marks a key as having no value. That takes no room but the mark's.
    pub fn append_delete(&self, platform: &P, state: &mut State, hash: u64) -> Result<(), Blocked> {
        self.admit_mark(state)?;
        self.push_mark(platform, state, Mark { hash, kind: Kind::Delete, len: 0 });
        self.wake_flusher_if_needed(platform, state);
        Ok(())
    }

    /// Frees the log from a record that will not be finished.
    pub fn cancel(&self, platform: &P, append: &mut Append) {
        if let Some(position) = append.stream.take() {
            let mut state = self.state.lock();
            if state.stream == Some(position) {
                state.abandon_stream();
                self.wake_flusher_if_needed(platform, &mut state);
                platform.wake_writers(self.number);
            }
        }
    }

    #[inline]
    fn append_piece(
        &self,
        platform: &P,
        state: &mut State,
        append: &mut Append,
    ) -> Result<Appended, Blocked> {
        let mark = append.mark;
        // A stream that the flusher gave up on starts over.
        append.stream = append.stream.filter(|&position| state.stream == Some(position));
        if append.stream.is_none() {
            self.admit(state, mark)?;
        }
        let position = append.stream.unwrap_or(state.head);
        let done = state.filled - position;
        let piece = (mark.len - done).min(self.piece_bytes() as u64);
        if state.filled + piece > self.floor() + state.buffer.len() {
            return Err(Blocked::Buffer);
        }

        let header = append.record.header(self.seed, position);
        fill(state, &header, &append.record, done as usize, piece as usize);
        // Or the next append would wait for memory with its locks held.
        state.buffer.lines_after(state.filled).for_each(P::prefetch);

        let is_whole = done + piece == mark.len;
        match (append.stream, is_whole) {
            (None, true) => self.push_mark(platform, state, mark),
            (None, false) => {
                self.push_mark(platform, state, Mark { kind: Kind::Gap, ..mark });
                state.stream = Some(position);
                append.stream = Some(position);
            }
            (Some(_), false) => {}
            (Some(_), true) => {
                if mark.kind != Kind::Gap {
                    self.journal.amend(platform, state.next_mark - 1, mark);
                }
                state.stream = None;
                append.stream = None;
                platform.wake_writers(self.number);
            }
        }
        Ok(if is_whole { Appended::Whole(position) } else { Appended::Piece })
    }

    /// Each kind leaves the room that the next needs to free more: puts for
    /// copies, and copies for summaries.
    #[inline]
    fn admit(&self, state: &mut State, mark: Mark) -> Result<(), Blocked> {
        let reserve = match mark.kind {
            Kind::Gap if state.stream.is_some() => return Err(Blocked::Stream),
            Kind::Gap => 0,
            Kind::Copy => self.admit_mark(state).map(|()| self.layout.max_summary())?,
            _ => self.admit_mark(state).map(|()| self.layout.flusher_reserve())?,
        };
        if self.free_bytes(state) >= mark.len + reserve {
            return Ok(());
        }
        if mark.kind == Kind::Put {
            state.wanted = state.wanted.max(mark.len);
        }
        Err(Blocked::Disk)
    }

    /// The journal's last slot is for the summary that frees the others.
    #[inline]
    fn admit_mark(&self, state: &State) -> Result<(), Blocked> {
        if state.stream.is_some() {
            Err(Blocked::Stream)
        } else if state.open_marks() + 1 >= self.layout.journal_marks {
            Err(Blocked::Journal)
        } else {
            Ok(())
        }
    }

    #[inline]
    fn push_mark(&self, platform: &P, state: &mut State, mark: Mark) {
        state.head += mark.len;
        if state.open_marks() < self.layout.journal_marks {
            self.journal.push(platform, state.next_mark, mark);
            state.next_mark += 1;
        } else if let Some(gap) = self.journal.mark(platform, state.next_mark - 1) {
            // A summary took the last slot, and its process died. This one shares it.
            let len = gap.len + mark.len;
            self.journal.amend(platform, state.next_mark - 1, Mark { len, ..gap });
        }
    }
}

/// Copies `len` bytes of the stored record into the buffer, after its first `skip`.
#[inline]
fn fill(state: &mut State, header: &Header, record: &Record, mut skip: usize, mut len: usize) {
    for part in [header, record.key, record.value, &[0; RECORD_ALIGN]] {
        let skipped = skip.min(part.len());
        let part = &part[skipped..][..len.min(part.len() - skipped)];
        state.buffer.write(state.filled, part);
        state.filled += part.len() as u64;
        skip -= skipped;
        len -= part.len();
    }
}
