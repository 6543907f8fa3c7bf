//! The data port: GET, HEAD, PUT and DELETE of keys.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::LOCATION;
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode, Uri};
use ragfs_host::{Key, Limited};

use super::connection::BUFFER_BYTES;
use super::reply::{BINARY, Refusal, Reply, TEXT, method_not_allowed, no_content, reply};
use super::{auth, memory, target};
use crate::budget::Budget;
use crate::cluster::Route;
use crate::metrics::Operation;
use crate::server::{Node, Worker};
use crate::shell::{Shell, within};

/// `has_left` says whether the client has closed the connection.
pub(super) async fn handle<S: Shell>(
    worker: &Worker<S>,
    request: Request<Incoming>,
    has_left: &dyn Fn() -> bool,
) -> Reply {
    let began = Instant::now();
    let operation = match *request.method() {
        Method::GET | Method::HEAD => Operation::Get,
        Method::PUT => Operation::Put,
        Method::DELETE => Operation::Delete,
        _ => Operation::Unknown,
    };
    let (parts, body) = request.into_parts();
    let reply = dispatch(worker, operation, &parts, body, has_left)
        .await
        .unwrap_or_else(Refusal::into_reply);
    worker.tally().record(operation, reply.status(), began.elapsed());
    reply
}

async fn dispatch<S: Shell>(
    worker: &Worker<S>,
    operation: Operation,
    head: &Parts,
    body: Incoming,
    has_left: &dyn Fn() -> bool,
) -> Result<Reply, Refusal> {
    let node = &worker.node;
    let uri = &head.uri;
    if !auth::admits(node.token.as_ref(), &head.headers) {
        return Err(Refusal::unauthorized());
    }
    let name = target::key(uri)?;
    let at_once = node.cluster.route(name.as_bytes());
    let is_write = !matches!(operation, Operation::Get);
    let route = match at_once {
        Route::Fenced => node.cluster.route_patiently::<S>(name.as_bytes(), is_write).await,
        route => route,
    };
    let space = match (route, operation) {
        (Route::There(owner), _) => return redirect(node, owner, uri, &name),
        (_, Operation::Unknown) => return Ok(method_not_allowed("GET, HEAD, PUT, DELETE")),
        (Route::Fenced, Operation::Get) => return Ok(found(worker, None)),
        (Route::Fenced, _) => return Err(Refusal::fenced(node)),
        (Route::Here(space), _) => space,
    };
    let key = Key { bytes: name.as_bytes(), space };
    // What never waits needs no place in the budget, whose count all cores would fight over.
    if !is_write
        && node.requests.used() < node.requests.total()
        && let Some(store) = worker.store.native()
        && let Some(value) = store.get_now(key, BUFFER_BYTES, Bytes::copy_from_slice)
    {
        return Ok(found(worker, value));
    }
    let _permit =
        Budget::try_take(&*node.requests, 1).ok_or_else(|| Refusal::too_many_requests(node))?;
    // A write that was held up, and given up on, must not land over a newer one.
    let check_wanted = || {
        let is_late = at_once != route || worker.is_catching_up(Instant::now());
        if is_late && has_left() { Err(Refusal::abandoned()) } else { Ok(()) }
    };
    let done = match operation {
        Operation::Put => {
            put(worker, key, target::ttl(uri)?, body, check_wanted).await?;
            reply(StatusCode::CREATED, TEXT, "201 Created")
        }
        Operation::Delete => {
            check_wanted()?;
            worker.store.delete(key).await?;
            no_content()
        }
        _ => return Ok(found(worker, get(worker, key).await?)),
    };
    // The key may have changed hands meanwhile, and then no reader would find this write.
    match node.cluster.route_patiently::<S>(key.bytes, is_write).await {
        Route::There(owner) => redirect(node, owner, uri, &name),
        still if still == route => Ok(done),
        _ => Err(Refusal::fenced(node)),
    }
}

fn found<S: Shell>(worker: &Worker<S>, value: Option<Bytes>) -> Reply {
    worker.tally().add_value_bytes(Operation::Get, value.as_ref().map_or(0, Bytes::len));
    match value {
        Some(value) => reply(StatusCode::OK, BINARY, value),
        None => reply(StatusCode::NOT_FOUND, TEXT, "404 Not Found"),
    }
}

fn redirect(node: &Node, owner: SocketAddr, uri: &Uri, key: &str) -> Result<Reply, Refusal> {
    let location = format!("http://{owner}{}", target::of_redirect(uri, key));
    let mut reply = reply(StatusCode::TEMPORARY_REDIRECT, TEXT, "307 Temporary Redirect");
    reply.headers_mut().insert(LOCATION, location.try_into().map_err(Refusal::bad_request)?);
    // With this, a client that has only a data URL can ask who the members are.
    reply.headers_mut().insert("ragfs-control-port", node.cluster.ctrl_port.into());
    Ok(reply)
}

/// A small value counts as its connection's buffer. A large one needs a share of the downloads.
async fn get<S: Shell>(worker: &Worker<S>, key: Key<'_>) -> Result<Option<Bytes>, Refusal> {
    let (mut allowed, mut permit) = (BUFFER_BYTES, None);
    loop {
        match (worker.store.get_up_to(key, allowed).await?, permit.take()) {
            (Limited::Got(value), share) => {
                return Ok(value.map(|value| memory::hold(value, share)));
            }
            (Limited::Needs(len), too_small) => {
                drop(too_small);
                permit = Some(memory::for_reply::<S>(&worker.node, len).await?);
                allowed = len;
            }
        }
    }
}

async fn put<S: Shell>(
    worker: &Worker<S>,
    key: Key<'_>,
    ttl: Option<Duration>,
    body: Incoming,
    check_wanted: impl Fn() -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let node = &worker.node;
    let declared = body.size_hint().exact().map(|len| usize::try_from(len).unwrap_or(usize::MAX));
    let check_len = |len| {
        if len > node.max_body_bytes {
            let cause = format!("the body is over max_body_bytes ({})", node.max_body_bytes);
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
        }
        Ok(worker.store.check_put(key.bytes.len(), len)?)
    };
    check_len(declared.unwrap_or(0))?;
    let _permit = Budget::try_take(&*node.uploads, declared.unwrap_or(node.max_body_bytes))
        .ok_or_else(|| Refusal::overloaded(memory::UPLOADS_ARE_FULL))?;
    let too_slow = || {
        let cause =
            format!("the body took over body_timeout_ms ({})", node.body_timeout.as_millis());
        Refusal::new(StatusCode::REQUEST_TIMEOUT, cause)
    };
    let value = within::<S, _>(node.body_timeout, read_body(body, declared, check_len))
        .await
        .ok_or_else(too_slow)??;
    check_wanted()?;
    let len = value.len();
    worker.store.put(key, value, ttl).await?;
    worker.tally().add_value_bytes(Operation::Put, len);
    Ok(())
}

async fn read_body(
    mut body: Incoming,
    declared: Option<usize>,
    check_len: impl Fn(usize) -> Result<(), Refusal>,
) -> Result<Bytes, Refusal> {
    let mut value = Vec::new();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Refusal::cut_body())?;
        let Ok(data) = frame.into_data() else { continue };
        if Some(data.len()) == declared {
            return Ok(data);
        }
        check_len(value.len() + data.len())?;
        if value.is_empty() {
            value.reserve_exact(declared.unwrap_or(0));
            ragfs_host::will_fill(&value);
        }
        value.extend_from_slice(&data);
    }
    Ok(value.into())
}
