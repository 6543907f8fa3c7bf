//! Shares of the memory that large bodies may hold.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::reply::Refusal;
use crate::budget::{Budget, Permit};
use crate::server::Node;
use crate::shell::{Shell, within};

/// How long a request waits for slow clients to free memory.
const WAIT: Duration = Duration::from_secs(2);

pub(super) const UPLOADS_ARE_FULL: &str = "other uploads hold all of max_inflight_body_bytes";

pub(super) async fn for_reply<S: Shell>(node: &Node, len: usize) -> Result<Permit, Refusal> {
    take::<S>(&node.downloads, len, "other replies hold all of max_inflight_body_bytes").await
}

pub(super) async fn for_upload<S: Shell>(node: &Node, len: usize) -> Result<Permit, Refusal> {
    take::<S>(&node.uploads, len, UPLOADS_ARE_FULL).await
}

async fn take<S: Shell>(budget: &Arc<Budget>, len: usize, cause: &str) -> Result<Permit, Refusal> {
    within::<S, _>(WAIT, budget.take(len)).await.ok_or_else(|| Refusal::overloaded(cause))
}

/// Has `value` keep its share, if it needs one, until the last byte is sent.
pub(super) fn hold(value: Bytes, share: Option<Permit>) -> Bytes {
    match share {
        Some(share) => share.hold(value),
        None => value,
    }
}
