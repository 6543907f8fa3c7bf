//! Replies, and the refusals that name their cause.

use std::fmt::Display;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::{Response, StatusCode};

use crate::engine::PutError;
use crate::server::Node;

pub(super) type Reply = Response<Full<Bytes>>;

pub(super) const BINARY: HeaderValue = HeaderValue::from_static("application/octet-stream");
pub(super) const TEXT: HeaderValue = HeaderValue::from_static("text/plain");

pub(super) fn reply(
    status: StatusCode,
    content_type: HeaderValue,
    body: impl Into<Bytes>,
) -> Reply {
    let mut reply = Response::new(Full::new(body.into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, content_type);
    reply
}

pub(super) fn no_content() -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = StatusCode::NO_CONTENT;
    reply
}

pub(super) fn method_not_allowed(allowed: &'static str) -> Reply {
    let mut reply = reply(StatusCode::METHOD_NOT_ALLOWED, TEXT, "method not allowed");
    reply.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
    reply
}

/// A request that was not carried out. The cause never quotes the client.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub cause: String,
}

impl Refusal {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, cause: cause.to_string() }
    }

    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn overloaded(cause: impl Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, cause)
    }

    pub fn unauthorized() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, super::auth::ADVICE)
    }

    pub fn fenced(node: &Node) -> Self {
        let cause = match node.cluster.fence() {
            Some(fence) => format!("this node is fenced, as {fence}"),
            None => "the key is changing owner".into(),
        };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    pub fn abandoned() -> Self {
        let cause = "the write was held up, and its client has closed the connection";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    pub fn cut_body() -> Self {
        Self::bad_request("the body is malformed, or ends early")
    }

    pub fn too_many_requests(node: &Node) -> Self {
        let most = node.requests.total();
        Self::overloaded(format_args!("max_concurrent_requests ({most}) are in progress"))
    }

    /// Its content type and body.
    pub fn describe(self) -> (&'static str, String) {
        ("text/plain", self.text())
    }

    fn text(&self) -> String {
        format!("{}: {}", self.status, self.cause)
    }

    pub fn into_reply(self) -> Reply {
        tracing::debug!(status = self.status.as_u16(), "refused a request: {}", self.cause);
        let mut reply = reply(self.status, TEXT, self.text());
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        reply
            .headers_mut()
            .extend(advice.map(|(name, text)| (name, HeaderValue::from_static(text))));
        reply
    }
}

impl From<ragfs_host::Error> for Refusal {
    fn from(error: ragfs_host::Error) -> Self {
        let status = match error {
            ragfs_host::Error::KeyTooLong { .. } => StatusCode::BAD_REQUEST,
            ragfs_host::Error::ValueTooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<PutError> for Refusal {
    fn from(error: PutError) -> Self {
        match error {
            PutError::Store(error) => error.into(),
            #[cfg(feature = "foyer")]
            PutError::NoTimeToLive => Self::bad_request(error),
        }
    }
}
