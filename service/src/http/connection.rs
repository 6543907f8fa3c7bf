//! One HTTP/1.1 connection, in bounded memory and time.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::error::Error;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Poll, ready};
use std::time::Duration;

use futures_lite::FutureExt;
use futures_lite::future::yield_now;
use hyper::body::{Body, Incoming};
use hyper::rt::{Read, ReadBuf, Write};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};

use super::reply::Refusal;
use super::watched::{Turn, Watched};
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
    let (is_body_unread, turn) = (&Cell::new(false), &Cell::new(Turn::Hypers));
    let service = service_fn(|request: Request<Incoming>| {
        watch.set_handling(true);
        turn.set(Turn::Ours);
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
    let mut parse_error = None;
    let should_linger = {
        let mut builder = http1::Builder::new();
        // Vectored writes send a value from where it is, under its budget, rather than from a copy.
        builder.max_buf_size(BUFFER_BYTES).writev(true).header_read_timeout(None);
        builder.half_close(half_close == HalfClose::Waits);
        let mut connection =
            pin!(builder.serve_connection(Watched { stream, watch, turn }, service));
        let mut is_draining = false;
        poll_fn(|cx| {
            watch.wake_on_change(cx.waker());
            if watch.has_timed_out() {
                return Poll::Ready(false);
            }
            if watch.is_draining() && !std::mem::replace(&mut is_draining, true) {
                connection.as_mut().graceful_shutdown();
            }
            parse_error = ready!(connection.as_mut().poll(cx)).err().filter(hyper::Error::is_parse);
            Poll::Ready(is_body_unread.get() || parse_error.is_some())
        })
        .await
    };
    let refusal = match (turn.get(), parse_error) {
        (Turn::Refused(status), Some(error)) => Some(unparsed(status, &error)),
        _ => None,
    };
    Ending { should_linger, refusal }
}

fn unparsed(status: StatusCode, error: &hyper::Error) -> Refusal {
    match status {
        StatusCode::BAD_REQUEST => {
            Refusal::bad_request(format_args!("the request isn't valid HTTP/1.1: {error}"))
        }
        _ => Refusal::new(status, "the request's line and headers are over 32 KiB or 100 headers"),
    }
}

/// What is left to do for a connection that is no longer HTTP.
#[must_use]
pub(super) struct Ending {
    should_linger: bool,
    /// Of a request that couldn't be parsed.
    refusal: Option<Refusal>,
}

impl Ending {
    /// `describe` gives a refusal's content type and body.
    pub async fn close<S: Shell>(
        self,
        stream: RefCell<S::Stream>,
        describe: fn(Refusal) -> (&'static str, String),
    ) {
        let mut stream = stream.into_inner();
        if let Some(refusal) = self.refusal {
            let (status, (content_type, body)) = (refusal.status, describe(refusal));
            let reply = format!(
                "HTTP/1.1 {status}\r\ncontent-type: {content_type}\r\nconnection: close\r\n\
                 content-length: {}\r\n\r\n{body}",
                body.len()
            );
            S::sleep(LINGER).or(send(&mut stream, reply.as_bytes())).await;
        }
        if self.should_linger {
            linger::<S>(&mut stream).await;
        }
    }
}

async fn send(stream: &mut (impl Write + Unpin), mut bytes: &[u8]) {
    while !bytes.is_empty()
        && let Ok(len @ 1..) = poll_fn(|cx| Pin::new(&mut *stream).poll_write(cx, bytes)).await
    {
        bytes = &bytes[len..];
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
