//! The control port: health, version, members and metrics.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hyper::header::HeaderValue;
use hyper::{Method, Request, StatusCode};
use serde_json::{Value, json};

use super::reply::{Reply, TEXT, method_not_allowed, reply};
use crate::server::Node;
use crate::{metrics, version};

const JSON: HeaderValue = HeaderValue::from_static("application/json; charset=utf-8");
const METRICS: HeaderValue = HeaderValue::from_static(metrics::CONTENT_TYPE);

pub(super) fn handle<B>(node: &Arc<Node>, local_ip: IpAddr, request: &Request<B>) -> Reply {
    let (content_type, page) = match request.uri().path() {
        // Nothing is accepted before the store is open and both ports listen.
        "/health" => (TEXT, "ok".to_owned()),
        "/version" => (JSON, version::describe().to_string()),
        "/members" => (JSON, members(node, local_ip).to_string()),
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
    json!({ "members": [{
        "node_id": node.identity.node_id,
        "cluster_id": node.identity.cluster_id,
        "advertise_data_url": url(node.data_addr),
        "advertise_ctrl_url": url(node.ctrl_addr),
        "incarnation": node.identity.incarnation,
        "status": "alive",
        "heartbeat": jiff::Timestamp::now().to_string(),
        "vnodes": node.identity.vnodes(),
    }]})
}
