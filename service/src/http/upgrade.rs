//! Turning a connection to the data port into RESP, which is how nodes forward commands.

use hyper::header::{CONNECTION, HeaderValue, UPGRADE};
use hyper::{Request, StatusCode, Version};

use super::auth;
use super::reply::Reply;
use crate::resp::PROTOCOL;
use crate::server::Node;

/// A request for which this is false is handled like any other.
pub(super) fn is_granted<B>(node: &Node, request: &Request<B>) -> bool {
    let headers = request.headers();
    headers.get(UPGRADE).is_some_and(|protocol| protocol == PROTOCOL)
        && request.version() == Version::HTTP_11
        && auth::admits(node.token.as_ref(), headers)
        && node.store.native().is_some()
}

/// The other end must wait for this before it sends a command.
pub(super) fn switch() -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("upgrade"));
    reply.headers_mut().insert(UPGRADE, HeaderValue::from_static(PROTOCOL));
    reply
}
