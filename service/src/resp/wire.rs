//! A socket whose other end may write a long pipeline before it reads anything.
//!
//! While that end takes nothing, what it sends is spooled. Once that spool is full, what we
//! have for it is. Once both are, we wait. If it still takes nothing, it is waiting for us too:
//! it has overrun, and its further commands are only counted, each to be answered with an error.

use std::future::poll_fn;
use std::io::IoSlice;
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_lite::future::poll_once;
use hyper::rt::{Read, ReadBuf, Write};

use super::End;
use super::memory::{FREE_BYTES, Spool};
use super::reply::{push_bulk, push_number};
use crate::server::{Node, Watch};
use crate::shell::{Shell, within};

/// Output is sent once there is this much, and a longer string is sent from where it is.
pub(super) const CHUNK_BYTES: usize = 64 << 10;
const OVERRUN: &[u8] =
    b"-ERR not run: a pipeline of over 4 MiB each way must be split, or read\r\n";

pub(super) struct Wire<S: Shell> {
    pub stream: S::Stream,
    /// What goes out with the next `send` or `read`.
    pub out: Vec<u8>,
    watch: Rc<Watch>,
    unread: Spool,
    unsent: Spool,
    /// How long both spools may be full. The watch allows longer.
    patience: Duration,
    /// From an overrun until all has been sent: the refusals that are to follow `unsent`.
    refusals: Option<usize>,
}

impl<S: Shell> Wire<S> {
    pub fn new(stream: S::Stream, watch: Rc<Watch>, node: &Node) -> Self {
        let (unread, unsent) = (Spool::new(&node.uploads), Spool::new(&node.downloads));
        let patience = node.body_timeout / 2;
        Self { stream, out: Vec::new(), watch, unread, unsent, patience, refusals: None }
    }

    /// Sends what there is, and then reads at least a byte.
    pub async fn read(&mut self, buf: &mut [u8]) -> Result<usize, End> {
        self.send().await?;
        poll_fn(|cx| {
            self.check_watch(cx)?;
            _ = self.poll_write(cx, &mut Default::default())?;
            if let Some(unread) = self.unread.front() {
                let len = unread.len().min(buf.len());
                buf[..len].copy_from_slice(&unread[..len]);
                self.unread.consume(len);
                return Poll::Ready(Ok(len));
            }
            match self.poll_read(cx, buf)? {
                Poll::Pending if self.watch.is_draining() => Poll::Ready(Err(End::Gone)),
                Poll::Ready(0) => Poll::Ready(Err(End::Done)),
                read => read.map(Ok),
            }
        })
        .await
    }

    /// Adds a string to the output.
    pub async fn push_bulk(&mut self, bytes: &[u8]) -> Result<(), End> {
        if bytes.len() <= CHUNK_BYTES {
            push_bulk(&mut self.out, bytes);
            return Ok(());
        }
        push_number(&mut self.out, b'$', bytes.len());
        self.send_with(bytes, b"\r\n").await
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.out.len() >= CHUNK_BYTES
    }

    pub fn has_unsent(&self) -> bool {
        self.unsent.front().is_some()
    }

    #[inline]
    pub fn is_overrun(&self) -> bool {
        self.refusals.is_some()
    }

    /// Answers a command that came in an overrun. That takes no memory.
    pub async fn refuse(&mut self) -> Result<(), End> {
        self.send().await?;
        *self.refusals.get_or_insert(0) += 1;
        Ok(())
    }

    /// Sends the output, or spools it.
    pub async fn send(&mut self) -> Result<(), End> {
        if self.out.is_empty() { Ok(()) } else { self.send_with(&[], &[]).await }
    }

    /// Fails if the other end has reset the connection, which shows only behind what it has sent.
    pub async fn check_open(&mut self) -> Result<(), End> {
        poll_once(poll_fn(|cx| self.poll_spool_input(cx))).await.unwrap_or(Ok(()))
    }

    /// Sends all, also what is spooled.
    pub async fn finish(&mut self) -> Result<(), End> {
        self.send().await?;
        poll_fn(|cx| {
            self.check_watch(cx)?;
            self.poll_write(cx, &mut Default::default())
        })
        .await
    }

    async fn send_with(&mut self, string: &[u8], end: &[u8]) -> Result<(), End> {
        let mut out = mem::take(&mut self.out);
        let mut parts = [&out, string, end];
        while !poll_fn(|cx| self.poll_send(cx, &mut parts)).await? {
            Box::pin(self.await_reader(&mut parts)).await?;
        }
        out.clear();
        self.out = out;
        Ok(())
    }

    /// `false` if both spools are full.
    fn poll_send(&mut self, cx: &mut Context, parts: &mut [&[u8]; 3]) -> Poll<Result<bool, End>> {
        self.check_watch(cx)?;
        if self.poll_write(cx, parts)?.is_pending() {
            ready!(self.poll_spool_input(cx))?;
            if !self.unsent.reserve(len_of(parts)) {
                return Poll::Ready(Ok(false));
            }
            parts.iter().for_each(|part| self.unsent.push(part));
        }
        Poll::Ready(Ok(true))
    }

    /// Waits until the other end takes something, or has overrun.
    async fn await_reader(&mut self, parts: &mut [&[u8]; 3]) -> Result<(), End> {
        let (patience, waiting) = (self.patience, self.unsent.len() + len_of(parts));
        let is_past_limit = !self.unread.is_within_limit(FREE_BYTES);
        let progress = poll_fn(|cx| {
            self.check_watch(cx)?;
            let is_stuck = self.poll_write(cx, parts)?.is_pending()
                && self.unsent.len() + len_of(parts) == waiting;
            if is_stuck { Poll::Pending } else { Poll::Ready(Ok(())) }
        });
        // A spool that only lacks memory, which others hold, is no fault of this client's.
        if !is_past_limit {
            return progress.await;
        }
        within::<S, _>(patience, progress).await.unwrap_or_else(|| {
            // The commands that have begun still need room for their replies.
            self.unsent.stretch();
            self.refusals.get_or_insert(0);
            Ok(())
        })
    }

    /// Ready once the spool is full.
    #[cold]
    fn poll_spool_input(&mut self, cx: &mut Context) -> Poll<Result<(), End>> {
        let mut buf = [0; FREE_BYTES];
        while self.unread.reserve(buf.len()) {
            match ready!(self.poll_read(cx, &mut buf))? {
                // It has sent all, so it has only reading left to do.
                0 => return Poll::Pending,
                len => self.unread.push(&buf[..len]),
            }
            self.watch.note_progress();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_read(&mut self, cx: &mut Context, buf: &mut [u8]) -> Poll<Result<usize, End>> {
        let mut buf = ReadBuf::new(buf);
        ready!(Pin::new(&mut self.stream).poll_read(cx, buf.unfilled())).map_err(|_| End::Gone)?;
        Poll::Ready(Ok(buf.filled().len()))
    }

    /// Writes the spool and then `parts`, and takes what is written off them.
    fn poll_write(&mut self, cx: &mut Context, parts: &mut [&[u8]; 3]) -> Poll<Result<(), End>> {
        loop {
            if let (Some(refusals), None) = (self.refusals, self.unsent.front()) {
                self.spool_refusals(refusals, len_of(parts));
            }
            let stream = Pin::new(&mut self.stream);
            let written = match (self.unsent.front(), *parts) {
                (None, [[], [], []]) => return Poll::Ready(Ok(())),
                (Some(bytes), _) | (None, [bytes, [], []]) => stream.poll_write(cx, bytes),
                (None, parts) => stream.poll_write_vectored(cx, &parts.map(IoSlice::new)),
            };
            self.watch.note_write(written.is_pending());
            let mut len = ready!(written).map_err(|_| End::Gone)?;
            if self.unsent.front().is_some() {
                self.unsent.consume(mem::take(&mut len));
            }
            for part in &mut *parts {
                let done = len.min(part.len());
                (*part, len) = (&part[done..], len - done);
            }
        }
    }

    /// Refills the empty spool, or ends the overrun if nothing is left to send.
    #[cold]
    fn spool_refusals(&mut self, refusals: usize, other_bytes: usize) {
        let count = refusals.min(FREE_BYTES / OVERRUN.len());
        self.unsent.push(&OVERRUN.repeat(count));
        self.refusals = (refusals + other_bytes > 0).then_some(refusals - count);
    }

    fn check_watch(&self, cx: &Context) -> Result<(), End> {
        self.watch.wake_on_change(cx.waker());
        if self.watch.has_timed_out() { Err(End::Gone) } else { Ok(()) }
    }
}

fn len_of(parts: &[&[u8]; 3]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}
