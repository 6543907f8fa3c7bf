//! Replies that are whole, or come in pieces.

use bytes::Bytes;
use futures_util::stream::LocalBoxStream;
use futures_util::{Stream, StreamExt};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};

use super::Call;
use crate::budget::Permit;

type Frames = LocalBoxStream<'static, ragfs_fs::Result<Frame<Bytes>>>;

pub(super) type Reply = Response<Either<Full<Bytes>, StreamBody<Frames>>>;

pub(super) fn whole(status: StatusCode, body: Bytes) -> Reply {
    let mut reply = Response::new(Either::Left(Full::new(body)));
    *reply.status_mut() = status;
    reply
}

pub(super) fn empty(status: StatusCode) -> Reply {
    whole(status, Bytes::new())
}

pub(super) fn json(status: StatusCode, body: impl Into<Bytes>) -> Reply {
    let mut reply = whole(status, body.into());
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}

/// The call, and its `share` of memory, last until the end of `pieces`. An error among them breaks
/// the connection, so that the client can't take a part for the whole.
pub(super) fn streamed(
    call: Call,
    share: Option<Permit>,
    pieces: impl Stream<Item = ragfs_fs::Result<Bytes>> + 'static,
) -> Reply {
    let held = (call.permit, call.watch.begin_stream(), share);
    let frames = pieces.map(move |piece| {
        let _held = &held;
        piece.map(Frame::data).inspect_err(|error| tracing::warn!("broke off a download: {error}"))
    });
    Response::new(Either::Right(StreamBody::new(frames.boxed_local())))
}

/// Sets a header to text of our own.
pub(super) fn set(reply: &mut Reply, name: HeaderName, value: impl Into<String>) {
    let value = HeaderValue::try_from(value.into()).expect("it has no control characters");
    reply.headers_mut().insert(name, value);
}
