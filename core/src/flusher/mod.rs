//! The flusher: the one writer of a log's bytes and the one mover of its tail.

mod reclaim;
mod seal;

use alloc::{boxed::Box, vec};

use self::reclaim::Reclaim;
use crate::aligned::align_up;
use crate::log::{Activity, Append, Appended, Blocked, Job, Log};
use crate::{AlignedBuf, Disk, Engine, Millis, Plan, Platform};

/// A put stays in the buffer twice this long at most, well inside the second that `kill -9` may cost.
const WRITE_DELAY: Millis = 200;
/// How long a stream may keep its log without sending a piece.
const STREAM_PATIENCE: Millis = 1_000;
/// How long puts are refused after a failed write.
const FAILURE_PAUSE: Millis = 1_000;

/// What to do after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Step again at once.
    Step,
    /// Step again after this long (never, if `None`), or after
    /// [`Platform::wake_flusher`], which may already have been called.
    Sleep(Option<Millis>),
    /// The engine is stopping, and the log is written.
    Stop,
}

/// Writes, seals and reclaims one log. Each log needs exactly one.
pub struct Flusher<'a, P: Platform> {
    engine: &'a Engine<P>,
    log: &'a Log<P>,
    chunk: AlignedBuf,
    /// The marks of the segment being sealed.
    marks: Box<[u8]>,
    reclaim: Reclaim,
    /// A position that is to be written by a time, however little that is.
    write_by: Option<(u64, Millis)>,
    /// Where a stream stood when the flusher ran out of work, and when.
    stream_seen: Option<(u64, Millis)>,
}

impl<'a, P: Platform> Flusher<'a, P> {
    pub(crate) fn new(engine: &'a Engine<P>, log: &'a Log<P>) -> Self {
        let [chunk, records, marks, summary] =
            Plan::flusher_buffer_lens(&log.layout, log.chunk_bytes);
        let aligned = |len| AlignedBuf::new(len, log.layout.block);
        Self {
            engine,
            log,
            chunk: aligned(chunk),
            marks: vec![0; marks].into(),
            reclaim: Reclaim::new(&log.layout, aligned(summary), aligned(records)),
            write_by: None,
            stream_seen: None,
        }
    }

    /// Does the log's most urgent job. The future must be run to its end.
    pub async fn step(&mut self, disk: &mut impl Disk) -> Next {
        self.recheck_crowding();
        match self.choose_job() {
            Ok(Job::DropAll) => self.drop_all(),
            Ok(Job::Write) => self.write_chunk(disk).await,
            Ok(Job::Seal) => self.seal(disk).await,
            Ok(Job::Reclaim) => self.reclaim(disk).await,
            Ok(Job::CopyForward) => self.copy_forward(disk).await,
            Ok(Job::Stop) => return Next::Stop,
            Err(sleep) => return Next::Sleep(sleep),
        }
        self.platform().wake_writers(self.log.number);
        Next::Step
    }

    /// The next job, or else how long to sleep.
    fn choose_job(&mut self) -> Result<Job, Option<Millis>> {
        let now = self.engine.now();
        let mut state = self.log.state.lock();
        state.flusher = Activity::Awake;
        let pending = self.write_by.filter(|&(position, _)| position > state.checkpoint.written);
        self.write_by = (state.unwritten_bytes() > 0)
            .then(|| pending.unwrap_or((state.filled, now + WRITE_DELAY)));
        let write_at = self.write_by.map(|(_, deadline)| deadline);
        if write_at.is_some_and(|deadline| deadline <= now) {
            return Ok(Job::Write);
        }
        if let Some(job) = self.log.job(&state) {
            return Ok(job);
        }
        // With no job to do, the buffer has room: a stream that stands still isn't being polled.
        let seen = self.stream_seen.filter(|&(filled, _)| filled == state.filled);
        self.stream_seen = state.stream.map(|_| seen.unwrap_or((state.filled, now)));
        let abandon_at = self.stream_seen.map(|(_, since)| since + STREAM_PATIENCE);
        if abandon_at.is_some_and(|deadline| deadline <= now) {
            state.abandon_stream();
            return Ok(Job::Write);
        }
        state.flusher = if write_at.is_some() { Activity::Dozing } else { Activity::Asleep };
        Err(write_at.or(abandon_at).map(|deadline| deadline.saturating_sub(now)))
    }

    /// Writes from the floor on. A partly filled block is written again next time.
    ///
    /// A failed write is not retried. Its records fail their checksums, and
    /// their marks are elsewhere, so nothing older comes back.
    async fn write_chunk(&mut self, disk: &mut impl Disk) {
        let log = self.log;
        let start = log.floor();
        let (offset, before_wrap) = log.on_disk(start);
        let filled = log.state.lock().filled;
        let len = (filled - start).min(before_wrap).min(self.chunk.len() as u64);
        let chunk = &mut self.chunk[..align_up(len, log.layout.block) as usize];
        let (bytes, padding) = chunk.split_at_mut(len as usize);
        for (n, piece) in bytes.chunks_mut(log.piece_bytes()).enumerate() {
            log.state.lock().buffer.read(start + (n * log.piece_bytes()) as u64, piece);
        }
        padding.fill(0);

        let failed = disk.write(offset, chunk).await.is_err();

        let now = self.engine.now();
        let mut state = log.state.lock();
        state.checkpoint.written = start + len;
        state.checkpoint.time = now;
        state.failing_until = failed.then_some(now + FAILURE_PAUSE);
        state.counts.write_errors += u64::from(failed);
        log.publish(self.platform(), &state);
        drop(state);
        self.platform().wake_writers(log.number);
    }

    async fn write_up_to(&mut self, disk: &mut impl Disk, position: u64) {
        while self.log.state.lock().checkpoint.written < position {
            self.write_chunk(disk).await;
        }
    }

    /// Calls `attempt` until the flusher's own record is in, writing to make room for it.
    async fn append<'r>(
        &mut self,
        disk: &mut impl Disk,
        mut append: Append<'r>,
        mut attempt: impl FnMut(&mut Append<'r>) -> Result<Appended, Blocked>,
    ) -> Result<u64, Blocked> {
        loop {
            match attempt(&mut append) {
                Ok(Appended::Whole(position)) => return Ok(position),
                Ok(Appended::Piece) => {}
                Err(Blocked::Buffer) => self.write_chunk(disk).await,
                Err(blocked) => {
                    self.log.cancel(self.platform(), &mut append);
                    return Err(blocked);
                }
            }
        }
    }

    fn platform(&self) -> &'a P {
        self.engine.platform()
    }
}
