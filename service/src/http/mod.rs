//! The two HTTP ports. `docs/http-api.md` describes them.

mod connection;
mod control;
mod data;
mod reply;
mod target;

use std::net::IpAddr;
use std::sync::Arc;

use crate::Shell;
use crate::server::{Node, Watch, Worker};

/// The whole reply to a connection over the limit, which gets no task.
pub(crate) const TOO_MANY_CONNECTIONS: &str = "HTTP/1.1 429 Too Many Requests\r\n\
    content-type: text/plain\r\nconnection: close\r\ncontent-length: 56\r\n\r\n\
    429 Too Many Requests: all of max_connections are in use";

pub(crate) async fn serve_data<S: Shell>(worker: &Worker<S>, stream: S::Stream, watch: &Watch) {
    connection::serve::<S, _>(stream, watch, |request| data::handle(worker, request)).await;
}

/// `local_ip` is where the client reached us.
pub(crate) async fn serve_control<S: Shell>(
    node: &Arc<Node>,
    local_ip: IpAddr,
    stream: S::Stream,
    watch: &Watch,
) {
    let handle = |request| async move { control::handle(node, local_ip, &request) };
    connection::serve::<S, _>(stream, watch, handle).await;
}
