//! The data port: GET, HEAD, PUT and DELETE of keys.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_lite::FutureExt;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::HeaderValue;
use hyper::{Method, Request, StatusCode, Uri};
use ragfs_host::Limited;

use super::connection::BUFFER_BYTES;
use super::reply::{Refusal, Reply, TEXT, method_not_allowed, reply};
use super::target;
use crate::Shell;
use crate::budget::{Budget, Permit};
use crate::metrics::Operation;
use crate::server::Worker;

const BINARY: HeaderValue = HeaderValue::from_static("application/octet-stream");
/// How long a get waits for slow readers to free memory for its value.
const DOWNLOAD_WAIT: Duration = Duration::from_secs(2);

pub(super) async fn handle<S: Shell>(worker: &Worker<S>, request: Request<Incoming>) -> Reply {
    let began = Instant::now();
    let operation = match *request.method() {
        Method::GET | Method::HEAD => Operation::Get,
        Method::PUT => Operation::Put,
        Method::DELETE => Operation::Delete,
        _ => Operation::Unknown,
    };
    let (parts, body) = request.into_parts();
    let reply =
        dispatch(worker, operation, &parts.uri, body).await.unwrap_or_else(Refusal::into_reply);
    worker.tally().record(operation, reply.status(), began.elapsed());
    reply
}

async fn dispatch<S: Shell>(
    worker: &Worker<S>,
    operation: Operation,
    uri: &Uri,
    body: Incoming,
) -> Result<Reply, Refusal> {
    let requests = &worker.node.requests;
    let _permit = Budget::try_take(requests, 1).ok_or_else(|| {
        Refusal::overloaded(format_args!(
            "max_concurrent_requests ({}) are in progress",
            requests.total()
        ))
    })?;
    match operation {
        Operation::Get => Ok(match get(worker, &target::key(uri)?).await? {
            Some(value) => reply(StatusCode::OK, BINARY, value),
            None => reply(StatusCode::NOT_FOUND, TEXT, "404 Not Found"),
        }),
        Operation::Put => {
            put(worker, &target::key(uri)?, target::ttl(uri)?, body).await?;
            Ok(reply(StatusCode::CREATED, TEXT, "201 Created"))
        }
        Operation::Delete => {
            worker.store.delete(&*target::key(uri)?).await?;
            let mut reply = Reply::default();
            *reply.status_mut() = StatusCode::NO_CONTENT;
            Ok(reply)
        }
        Operation::Unknown => Ok(method_not_allowed("GET, HEAD, PUT, DELETE")),
    }
}

/// A small value counts as its connection's buffer. A large one needs a share of the downloads.
async fn get<S: Shell>(worker: &Worker<S>, key: &str) -> Result<Option<Bytes>, Refusal> {
    let (mut allowed, mut permit) = (BUFFER_BYTES, None);
    loop {
        match (worker.store.get_up_to(key, allowed).await?, permit.take()) {
            (Limited::Got(Some(value)), Some(_permit)) => {
                return Ok(Some(Bytes::from_owner(Download { value, _permit })));
            }
            (Limited::Got(value), _) => return Ok(value),
            (Limited::Needs(len), too_small) => {
                drop(too_small);
                let take = async { Ok(worker.node.downloads.take(len).await) };
                let cause = "other replies hold all of max_inflight_body_bytes";
                permit = Some(
                    take.or(after::<S, _>(DOWNLOAD_WAIT, || Refusal::overloaded(cause))).await?,
                );
                allowed = len;
            }
        }
    }
}

/// A value that keeps its share until the last byte is sent.
struct Download {
    value: Bytes,
    _permit: Permit,
}

impl AsRef<[u8]> for Download {
    fn as_ref(&self) -> &[u8] {
        &self.value
    }
}

async fn put<S: Shell>(
    worker: &Worker<S>,
    key: &str,
    ttl: Option<Duration>,
    body: Incoming,
) -> Result<(), Refusal> {
    let node = &worker.node;
    let declared = body.size_hint().exact().map(|len| usize::try_from(len).unwrap_or(usize::MAX));
    let check_len = |len| {
        if len > node.max_body_bytes {
            let cause = format!("the body is over max_body_bytes ({})", node.max_body_bytes);
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
        }
        Ok(worker.store.check_put(key.len(), len)?)
    };
    check_len(declared.unwrap_or(0))?;
    let _permit = Budget::try_take(&node.uploads, declared.unwrap_or(node.max_body_bytes))
        .ok_or_else(|| Refusal::overloaded("other uploads hold all of max_inflight_body_bytes"))?;
    let too_slow = || {
        let cause =
            format!("the body took over body_timeout_ms ({})", node.body_timeout.as_millis());
        Refusal::new(StatusCode::REQUEST_TIMEOUT, cause)
    };
    let value =
        read_body(body, declared, check_len).or(after::<S, _>(node.body_timeout, too_slow)).await?;
    Ok(worker.store.put(key, value, ttl).await?)
}

async fn read_body(
    mut body: Incoming,
    declared: Option<usize>,
    check_len: impl Fn(usize) -> Result<(), Refusal>,
) -> Result<Bytes, Refusal> {
    let mut value = Vec::new();
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|_| Refusal::bad_request("the body is malformed, or ends early"))?;
        let Ok(data) = frame.into_data() else { continue };
        if Some(data.len()) == declared {
            return Ok(data);
        }
        check_len(value.len() + data.len())?;
        value.reserve_exact(declared.unwrap_or(0).saturating_sub(value.len()));
        value.extend_from_slice(&data);
    }
    Ok(value.into())
}

/// Refuses after `wait`.
async fn after<S: Shell, T>(
    wait: Duration,
    refusal: impl FnOnce() -> Refusal,
) -> Result<T, Refusal> {
    S::sleep(wait).await;
    Err(refusal())
}
