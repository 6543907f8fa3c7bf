//! The control port: health, version, members, status and metrics.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hyper::header::HeaderValue;
use hyper::{Method, Request, StatusCode};
use ragfs_core::cluster::{RemoveError, vnodes};
use serde_json::{Value, json};
use uuid::Uuid;

use super::auth;
use super::reply::{Refusal, Reply, TEXT, method_not_allowed, no_content, reply};
use crate::cluster::MemberReport;
use crate::server::Node;
use crate::{metrics, version};

const JSON: HeaderValue = HeaderValue::from_static("application/json; charset=utf-8");
const METRICS: HeaderValue = HeaderValue::from_static(metrics::CONTENT_TYPE);

pub(super) async fn handle<B>(node: &Arc<Node>, local_ip: IpAddr, request: &Request<B>) -> Reply {
    let path = request.uri().path();
    if path != "/health" && !auth::admits(node.token.as_ref(), request.headers()) {
        return Refusal::unauthorized().into_reply();
    }
    if let Some(id) = path.strip_prefix("/members/") {
        return match *request.method() {
            Method::DELETE => remove(node, id).await.unwrap_or_else(Refusal::into_reply),
            _ => method_not_allowed("DELETE"),
        };
    }
    let (content_type, page) = match path {
        // Nothing is accepted before the store is open and both ports listen.
        "/health" => (TEXT, "ok".to_owned()),
        "/version" => (JSON, version::describe().to_string()),
        "/members" => (JSON, members(node, local_ip).to_string()),
        "/status" => (JSON, status(node).to_string()),
        "/metrics" => (METRICS, metrics::render(node)),
        _ => return reply(StatusCode::NOT_FOUND, TEXT, "not found"),
    };
    match *request.method() {
        Method::GET | Method::HEAD => reply(StatusCode::OK, content_type, page),
        _ => method_not_allowed("GET, HEAD"),
    }
}

fn members(node: &Node, local_ip: IpAddr) -> Value {
    // A wildcard is of no use to a client, but the address that it reached us by is.
    let url = |mut addr: SocketAddr| {
        if addr.ip().is_unspecified() {
            addr.set_ip(local_ip.to_canonical());
        }
        format!("http://{addr}/")
    };
    let describe = |member: MemberReport| {
        json!({
            "node_id": Uuid::from_u128(member.id),
            "cluster_id": node.cluster.cluster_id,
            "advertise_data_url": url(member.contact.data),
            "advertise_ctrl_url": url(member.contact.ctrl),
            "incarnation": member.incarnation,
            "status": member.status,
            "heartbeat": member.heartbeat.to_string(),
            "vnodes": Vec::from_iter(vnodes(member.id).filter(|_| member.is_in_ring)),
        })
    };
    json!({ "members": Vec::from_iter(node.cluster.members().into_iter().map(describe)) })
}

fn status(node: &Node) -> Value {
    let usage = node.store.usage();
    json!({
        "node_id": node.cluster.node_id,
        "fenced": node.cluster.fence().map(|fence| fence.to_string()),
        "hits": usage.ram_hits + usage.disk_hits,
        "misses": usage.misses,
        "entries": usage.entries,
        "ram_used_bytes": usage.ram_used_bytes,
        "ram_capacity_bytes": usage.ram_capacity_bytes,
        "disk_used_bytes": usage.disk_used_bytes,
        "disk_capacity_bytes": usage.disk_capacity_bytes,
    })
}

async fn remove(node: &Node, id: &str) -> Result<Reply, Refusal> {
    let id: Uuid = id.parse().map_err(|_| Refusal::bad_request("a node id is a UUID"))?;
    match node.cluster.remove(id.as_u128()).await {
        Some(Ok(())) => Ok(no_content()),
        Some(Err(error @ RemoveError::Unknown)) => Err(Refusal::new(StatusCode::NOT_FOUND, error)),
        Some(Err(error @ RemoveError::Running)) => Err(Refusal::new(StatusCode::CONFLICT, error)),
        None => Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "cannot write node.json")),
    }
}
