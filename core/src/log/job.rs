//! What a log needs next from its flusher.

use super::{Activity, Log, State};
use crate::Platform;
use crate::format::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Job {
    /// Forget all that the log holds.
    DropAll,
    /// Write the buffer's oldest chunk.
    Write,
    /// Write the open segment's summary, which frees its journal slots.
    Seal,
    /// Evict the oldest segment, but for its survivors.
    Reclaim,
    /// Copy some of those survivors forward.
    CopyForward,
    Stop,
}

impl<P: Platform> Log<P> {
    /// The most urgent job that can be done now. Each one gets somewhere, and
    /// whenever a writer is blocked on anything but a stream there is one.
    #[inline]
    pub fn job(&self, state: &State) -> Option<Job> {
        if state.clears_asked > state.clears_done {
            return Some(Job::DropAll);
        }
        if state.closing {
            return Some(if state.unwritten_bytes() > 0 { Job::Write } else { Job::Stop });
        }
        let segments = state.checkpoint.sealed_segments();
        let has_log = state.stream.is_none();
        let (seal_is_due, can_seal) = (self.seal_is_due(state), self.can_seal(state));
        let is_stuck = self.is_wanted_room_lacking(state) || (seal_is_due && !can_seal);
        // Reclaiming ahead of need spares the newest segments.
        let is_tight = segments > 2 && self.is_tight(state);
        if (is_stuck || is_tight) && segments > 0 && !state.copying {
            Some(Job::Reclaim)
        } else if seal_is_due && can_seal && has_log {
            Some(Job::Seal)
        } else if state.unwritten_bytes() >= self.chunk_bytes as u64 / 2 {
            Some(Job::Write)
        } else if state.copying && has_log {
            Some(Job::CopyForward)
        } else if is_stuck && has_log {
            // Only crash after crash, each wasting a summary's room, gets here.
            Some(Job::DropAll)
        } else {
            None
        }
    }

    #[inline]
    pub fn wake_flusher_if_needed(&self, platform: &P, state: &mut State) {
        let needed = match state.flusher {
            Activity::Awake => false,
            Activity::Asleep if state.unwritten_bytes() > 0 => true,
            Activity::Asleep | Activity::Dozing => self.job(state).is_some(),
        };
        if needed {
            state.flusher = Activity::Awake;
            platform.wake_flusher(self.number);
        }
    }

    #[inline]
    pub fn can_seal(&self, state: &State) -> bool {
        let marks = state.open_marks().min(self.layout.segment_marks);
        state.checkpoint.sealed_segments() < self.layout.directory_len as u64
            && self.free_bytes(state) >= Summary::len_for(marks)
    }

    #[inline]
    pub fn is_wanted_room_lacking(&self, state: &State) -> bool {
        state.wanted > 0 && self.free_bytes(state) < state.wanted + self.layout.flusher_reserve()
    }

    #[inline]
    fn seal_is_due(&self, state: &State) -> bool {
        state.open_marks() >= self.layout.segment_marks
            || state.head - state.checkpoint.open_start >= self.layout.segment_bytes
    }

    #[inline]
    fn is_tight(&self, state: &State) -> bool {
        self.free_bytes(state) < self.layout.flusher_reserve() + self.layout.segment_bytes
            || state.checkpoint.sealed_segments() + 2 >= self.layout.directory_len as u64
            || state.crowded.is_some()
    }
}
