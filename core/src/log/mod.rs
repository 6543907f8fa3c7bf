//! A log: a circle of records on disk, with its newest bytes still in memory.
//!
//! A *position* counts the bytes since the log was formatted, so none is ever
//! used twice, not even after a crash. Its *offset* on disk is the position
//! modulo the log's size.
//!
//! ```text
//! tail                 open_start      floor  written    filled     head
//!  |  sealed segments   |  open segment  |      |          |  stream  |
//!  |------------- on disk --------------------->|
//!                                        |<-- in the buffer -->|
//! ```

mod append;
mod buffer;
mod job;
mod read;

use lock_api::Mutex;

pub(crate) use self::append::{Append, Appended, Blocked};
use self::buffer::Buffer;
pub(crate) use self::job::Job;
pub use self::read::DiskRead;
use crate::aligned::align_down;
use crate::atomic::{AtomicU64, Ordering};
use crate::format::{Checkpoint, Journal, Secret, Seed};
use crate::{Layout, Millis, Plan, Platform};

#[repr(align(128))] // Neighbours share no cache line.
pub(crate) struct Log<P: Platform> {
    pub number: usize,
    pub layout: Layout,
    pub chunk_bytes: usize,
    pub seed: Seed,
    pub journal: Journal,
    /// The checkpoint's tail. It moves only once the index has nothing before it.
    tail: AtomicU64,
    /// The block that `written` is in. Reads from here on use the buffer.
    floor: AtomicU64,
    /// Taken after a stripe's lock, never before.
    pub state: Mutex<P::Lock, State>,
}

#[derive(Default)]
#[repr(align(128))] // Apart from what readers load without the lock.
pub(crate) struct State {
    pub checkpoint: Checkpoint,
    pub buffer: Buffer,
    /// The end of the room that records have claimed.
    pub head: u64,
    /// The end of the bytes put in the buffer. Behind `head` only during a stream.
    pub filled: u64,
    pub next_mark: u64,
    /// The position of a large record that is coming in pieces. It has the log to itself.
    pub stream: Option<u64>,
    /// The largest record that is waiting for room on disk.
    pub wanted: u64,
    /// A stripe whose index needs old entries evicted.
    pub crowded: Option<usize>,
    /// Whether the oldest segment has survivors still to be copied forward.
    pub copying: bool,
    pub clears_asked: u64,
    pub clears_done: u64,
    pub is_replayed: bool,
    pub closing: bool,
    /// After a failed write, puts are refused until this time.
    pub failing_until: Option<Millis>,
    pub flusher: Activity,
    pub counts: Counts,
}

/// What it takes to wake the flusher.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Activity {
    #[default]
    Awake,
    /// It wakes by itself in time to write what is buffered.
    Dozing,
    Asleep,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub evictions: u64,
    pub copied_bytes: u64,
    pub write_errors: u64,
}

impl<P: Platform> Log<P> {
    pub fn new(plan: &Plan, layout: Layout, number: usize, secret: &Secret) -> Self {
        let seed = secret.seed(number);
        let buffer = Buffer::new(Plan::log_buffer_len(plan.chunk_bytes));
        Self {
            number,
            layout,
            chunk_bytes: plan.chunk_bytes,
            seed,
            journal: Journal::new(&layout, number, seed),
            tail: AtomicU64::new(0),
            floor: AtomicU64::new(0),
            state: Mutex::new(State { buffer, ..State::default() }),
        }
    }

    /// Makes the checkpoint take effect, for the next run and then for this one.
    pub fn publish(&self, platform: &P, state: &State) {
        let checkpoint = &state.checkpoint;
        self.journal.publish(platform, checkpoint);
        self.tail.store(checkpoint.tail, Ordering::Release);
        self.floor.store(align_down(checkpoint.written, self.layout.block), Ordering::Release);
    }

    /// Keeps a value that was seen expired from living again in a later run.
    pub fn note_expiry(&self, platform: &P, expired: Millis, now: Millis) {
        let mut state = self.state.lock();
        // Once closing, the journal may have been synced for the last time.
        if state.checkpoint.time < expired && !state.closing {
            state.checkpoint.time = now;
            self.publish(platform, &state);
        }
    }

    #[inline]
    pub fn floor(&self) -> u64 {
        self.floor.load(Ordering::Acquire)
    }

    /// Whether a record is in the newest sixteenth of the log. Most keys are read a few times
    /// just after their put, so a hit there doesn't show that one is worth copying forward.
    #[inline]
    pub fn is_new(&self, position: u64) -> bool {
        position + self.layout.log_bytes / 16 > self.floor()
    }

    #[inline]
    pub fn offset(&self, position: u64) -> u64 {
        position % self.layout.log_bytes
    }

    /// The position of a live record. For an index entry, hold its stripe's lock.
    #[inline]
    pub fn position(&self, offset: u64) -> u64 {
        let tail = self.tail.load(Ordering::Acquire);
        let in_tail_lap = tail - self.offset(tail) + offset;
        if in_tail_lap >= tail { in_tail_lap } else { in_tail_lap + self.layout.log_bytes }
    }

    /// Where `position` is in the data file, and the bytes from there to the log's end.
    #[inline]
    pub fn on_disk(&self, position: u64) -> (u64, u64) {
        let offset = self.offset(position);
        (self.layout.log_offset(self.number) + offset, self.layout.log_bytes - offset)
    }

    /// The most that is copied in one hold of the lock.
    pub fn piece_bytes(&self) -> usize {
        (self.chunk_bytes / 2).min(72 << 10)
    }

    fn free_bytes(&self, state: &State) -> u64 {
        self.layout.usable_bytes() - (state.head - state.checkpoint.tail)
    }
}

impl State {
    /// The marks that only the journal has.
    pub fn open_marks(&self) -> usize {
        (self.next_mark - self.checkpoint.first_mark) as usize
    }

    pub fn unwritten_bytes(&self) -> u64 {
        self.filled - self.checkpoint.written
    }

    /// Leaves the rest of a stream's room as it is: its mark is still a gap.
    pub fn abandon_stream(&mut self) {
        self.stream = None;
        self.filled = self.head;
    }
}
