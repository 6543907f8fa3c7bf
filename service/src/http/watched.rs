//! A connection's socket, as hyper gets it.

use std::cell::{Cell, RefCell};
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::StatusCode;
use hyper::rt::{Read, ReadBufCursor, Write};

use crate::server::Watch;

/// Up to this, a copy and a `send` cost less than a `writev`.
const JOINED_BYTES: usize = 5 << 10;

thread_local! {
    static JOINED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Whose bytes hyper writes next.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    /// Those of our replies.
    Ours,
    /// Every reply has been sent, so it can only be refusing a request that it can't parse.
    Hypers,
    /// It has. That reply doesn't say why, so it was held back for one of ours.
    Refused(StatusCode),
}

/// Tells the watch whether the client is taking what we write.
pub(super) struct Watched<'a, T> {
    pub stream: &'a RefCell<T>,
    pub watch: &'a Watch,
    pub turn: &'a Cell<Turn>,
}

impl<T: Read + Unpin> Read for Watched<'_, T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buf: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        // hyper has written all that it can before it reads.
        if matches!(self.turn.get(), Turn::Ours) && self.watch.is_between_requests() {
            self.turn.set(Turn::Hypers);
        }
        Pin::new(&mut *self.stream.borrow_mut()).poll_read(cx, buf)
    }
}

impl<T: Write + Unpin> Write for Watched<'_, T> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        bufs: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        if let (Turn::Hypers, [head]) = (self.turn.get(), bufs)
            && let Some(status) = refusal_in(head)
        {
            self.turn.set(Turn::Refused(status));
            return Poll::Ready(Ok(head.len()));
        }
        let stream = &mut *self.stream.borrow_mut();
        let written = if bufs.iter().map(|buf| buf.len()).sum::<usize>() <= JOINED_BYTES {
            JOINED.with_borrow_mut(|joined| {
                joined.clear();
                bufs.iter().for_each(|buf| joined.extend_from_slice(buf));
                Pin::new(stream).poll_write(cx, joined)
            })
        } else {
            Pin::new(stream).poll_write_vectored(cx, bufs)
        };
        self.watch.note_write(written.is_pending());
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream.borrow_mut()).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        match self.turn.get() {
            Turn::Refused(_) => Poll::Ready(Ok(())),
            _ => Pin::new(&mut *self.stream.borrow_mut()).poll_shutdown(cx),
        }
    }
}

#[cold]
fn refusal_in(head: &[u8]) -> Option<StatusCode> {
    let code = head.strip_prefix(b"HTTP/1.")?.get(2..5)?;
    StatusCode::from_bytes(code).ok().filter(StatusCode::is_client_error)
}
