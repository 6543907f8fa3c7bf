//! One HTTP/1.1 connection, in bounded memory and time.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::error::Error;
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_lite::FutureExt;
use futures_lite::future::yield_now;
use hyper::body::{Body, Incoming};
use hyper::rt::{Read, ReadBuf, ReadBufCursor, Write};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response};

use crate::Shell;
use crate::server::Watch;

/// The most that a connection buffers each way, and so the limit on a request's headers.
pub(super) const BUFFER_BYTES: usize = 32 << 10;
/// How long a refused client may go on sending before it must look at its reply.
const LINGER: Duration = Duration::from_secs(2);

/// What it means when a client closes its sending side before it has its reply.
#[derive(PartialEq, Eq)]
pub(super) enum HalfClose {
    /// It has no more to ask.
    Waits,
    /// It has gone, so its request is dropped.
    Cancels,
}

pub(super) async fn serve<S: Shell, B, F>(
    stream: &RefCell<S::Stream>,
    watch: &Watch,
    half_close: HalfClose,
    handle: impl Fn(Request<Incoming>) -> F,
) -> Ending
where
    B: Body<Error: Into<Box<dyn Error + Send + Sync>>> + 'static,
    F: Future<Output = Response<B>>,
{
    let is_body_unread = &Cell::new(false);
    let service = service_fn(|request: Request<Incoming>| {
        watch.set_handling(true);
        let has_body = !request.body().is_end_stream();
        let is_put = request.method() == Method::PUT;
        let reply = handle(request);
        async move {
            let reply = reply.await;
            is_body_unread.set(has_body && !(is_put && reply.status().is_success()));
            watch.set_handling(false);
            Ok::<_, Infallible>(reply)
        }
    });
    let should_linger = {
        let mut builder = http1::Builder::new();
        // Vectored writes send a value from where it is, under its budget, rather than from a copy.
        builder.max_buf_size(BUFFER_BYTES).writev(true).header_read_timeout(None);
        builder.half_close(half_close == HalfClose::Waits);
        let mut connection = pin!(builder.serve_connection(Watched { stream, watch }, service));
        let mut is_draining = false;
        poll_fn(|cx| {
            watch.wake_on_change(cx.waker());
            if watch.has_timed_out() {
                return Poll::Ready(false);
            }
            if watch.is_draining() && !std::mem::replace(&mut is_draining, true) {
                connection.as_mut().graceful_shutdown();
            }
            let outcome = ready!(connection.as_mut().poll(cx));
            Poll::Ready(is_body_unread.get() || outcome.is_err_and(|error| error.is_parse()))
        })
        .await
    };
    Ending { should_linger }
}

/// What is left to do for a connection that is no longer HTTP.
#[must_use]
pub(super) struct Ending {
    should_linger: bool,
}

impl Ending {
    pub async fn close<S: Shell>(self, stream: RefCell<S::Stream>) {
        if self.should_linger {
            linger::<S>(&mut stream.into_inner()).await;
        }
    }
}

/// Closing on unread bytes resets the connection, and the client would lose its last reply.
pub(crate) async fn linger<S: Shell>(stream: &mut S::Stream) {
    S::sleep(LINGER).or(discard(stream)).await;
}

/// Reads until the client is done.
async fn discard(stream: &mut (impl Read + Write + Unpin)) {
    _ = poll_fn(|cx| Pin::new(&mut *stream).poll_shutdown(cx)).await;
    let mut bytes = vec![0; BUFFER_BYTES];
    loop {
        let mut buf = ReadBuf::new(&mut bytes);
        let read = poll_fn(|cx| Pin::new(&mut *stream).poll_read(cx, buf.unfilled())).await;
        if read.is_err() || buf.filled().is_empty() {
            return;
        }
        yield_now().await;
    }
}

/// Tells the watch whether the client is taking what we write.
struct Watched<'a, T> {
    stream: &'a RefCell<T>,
    watch: &'a Watch,
}

impl<T: Read + Unpin> Read for Watched<'_, T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buf: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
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
        let written = Pin::new(&mut *self.stream.borrow_mut()).poll_write_vectored(cx, bufs);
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
        Pin::new(&mut *self.stream.borrow_mut()).poll_shutdown(cx)
    }
}
