//! What has been read and not yet used. The buffer grows for one large command at a time.

use std::ops::Range;
use std::time::{Duration, Instant};

use futures_lite::future::yield_now;

use super::End;
use super::frame::{self, Stop};
use super::memory::{FREE_BYTES, Share};
use super::reply::Error;
use super::wire::Wire;
use crate::server::Node;
use crate::shell::{Shell, within};

/// Room after a string for what may follow it: the next one's length, or a `SET`'s options.
const SLACK_BYTES: usize = 1 << 10;
/// The longest command that needs no more than the connection's own buffer.
pub(super) const SMALL_COMMAND_BYTES: usize = FREE_BYTES - SLACK_BYTES;

type Header = for<'a> fn(&'a [u8]) -> Result<(usize, &'a [u8]), Stop>;

pub(super) struct Input {
    buffer: Vec<u8>,
    unused: Range<usize>,
    share: Share,
    /// How long a large command may wait for its share, and then take to arrive.
    patience: Duration,
    deadline: Option<Instant>,
}

impl Input {
    pub fn new(node: &Node) -> Self {
        let (buffer, share) = (vec![0; FREE_BYTES], Share::of(&node.uploads));
        Self { buffer, unused: 0..0, share, patience: node.body_timeout, deadline: None }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.unused.clone()]
    }

    pub fn consume(&mut self, len: usize) {
        self.unused.start += len;
        self.deadline = None;
        if self.buffer.len() > FREE_BYTES && self.unused.len() <= SMALL_COMMAND_BYTES {
            self.move_to_front();
            self.buffer.truncate(FREE_BYTES);
            self.buffer.shrink_to_fit();
            self.share.release();
        }
    }

    /// Reads at least a byte, for which there must be room.
    pub async fn read<S: Shell>(&mut self, wire: &mut Wire<S>) -> Result<(), End> {
        self.move_to_front();
        let is_large = self.buffer.len() > FREE_BYTES;
        let room = &mut self.buffer[self.unused.end..];
        self.unused.end += if is_large {
            let now = Instant::now();
            let left = *self.deadline.get_or_insert(now + self.patience) - now;
            let late = End::Fault(Error::fixed("ERR the command took over body_timeout_ms"));
            within::<S, _>(left, wire.read(room)).await.ok_or(late)??
        } else {
            wire.read(room).await?
        };
        if self.unused.end == self.buffer.len() {
            // There is more, and other connections want their turn.
            yield_now().await;
        }
        Ok(())
    }

    /// Reads until there is a whole line, and returns its length with its end.
    pub async fn line<S: Shell>(&mut self, wire: &mut Wire<S>) -> Result<usize, End> {
        let mut searched = 0;
        while searched < FREE_BYTES {
            let start = &self.bytes()[..self.unused.len().min(FREE_BYTES)];
            if let Some(at) = start[searched..].iter().position(|&byte| byte == b'\n') {
                return Ok(searched + at + 1);
            }
            searched = start.len();
            if searched < FREE_BYTES {
                self.read(wire).await?;
            }
        }
        Err(End::Fault(Error::protocol("too big inline request")))
    }

    /// Reads until the frame that has begun is whole. One over `limit` is answered with
    /// `too_large` and passed over, as is one for which there is no memory.
    pub async fn complete_frame<S: Shell>(
        &mut self,
        wire: &mut Wire<S>,
        limit: usize,
        too_large: impl Fn() -> Error,
    ) -> Result<(), End> {
        let (count, mut end) = self.header(wire, 0, frame::count).await?;
        let mut is_refused = false;
        for _ in 0..count {
            let (len, start) = self.header(wire, end, frame::length).await?;
            end = start + len + 2;
            if !is_refused {
                let room =
                    if end > limit { Err(too_large()) } else { self.grow::<S>(end, limit).await };
                is_refused = room.inspect_err(|error| error.push(&mut wire.out)).is_err();
            }
            if is_refused {
                self.skip(wire, end).await?;
                end = 0;
            }
            while self.unused.len() < end {
                self.read(wire).await?;
            }
            if !is_refused && !self.bytes()[..end].ends_with(b"\r\n") {
                // No more bytes can mend it, and parsing it says why.
                break;
            }
        }
        Ok(())
    }

    /// The number in the line at `at`, and where that line ends.
    async fn header<S: Shell>(
        &mut self,
        wire: &mut Wire<S>,
        at: usize,
        parse: Header,
    ) -> Result<(usize, usize), End> {
        loop {
            match parse(&self.bytes()[at..]) {
                Ok((number, rest)) => return Ok((number, self.unused.len() - rest.len())),
                Err(Stop::Incomplete) => self.read(wire).await?,
                Err(Stop::Malformed(cause)) => return Err(End::Fault(Error::protocol(cause))),
            }
        }
    }

    async fn grow<S: Shell>(&mut self, len: usize, limit: usize) -> Result<(), Error> {
        if len + SLACK_BYTES > self.buffer.len() {
            let size = len.max(2 * self.buffer.len()).min(limit) + SLACK_BYTES;
            self.share.cover::<S>(size, self.patience).await?;
            self.buffer.reserve_exact(size - self.buffer.len());
            ragfs_host::will_fill(&self.buffer);
            self.buffer.resize(size, 0);
        }
        Ok(())
    }

    async fn skip<S: Shell>(&mut self, wire: &mut Wire<S>, mut len: usize) -> Result<(), End> {
        while len > self.unused.len() {
            len -= self.unused.len();
            self.consume(self.unused.len());
            self.read(wire).await?;
        }
        self.consume(len);
        Ok(())
    }

    fn move_to_front(&mut self) {
        if self.unused.start > 0 {
            self.buffer.copy_within(self.unused.clone(), 0);
            self.unused = 0..self.unused.len();
        }
    }
}
