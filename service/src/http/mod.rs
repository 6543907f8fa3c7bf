//! The HTTP ports. `docs/http-api.md` and `docs/file-api.md` describe them.

mod auth;
mod connection;
mod control;
mod data;
mod files;
mod memory;
mod reply;
mod target;
mod upgrade;
mod watched;

use std::cell::{Cell, RefCell};
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;

use self::connection::HalfClose;
pub(crate) use self::connection::linger;
pub(crate) use self::files::{Access, Files};
use self::reply::Refusal;
use crate::resp::{self, Caller};
use crate::server::{Node, Watch, Worker};
use crate::shell::{Shell, has_hung_up};

/// The whole reply to a connection over the limit, which gets no task.
pub(crate) const TOO_MANY_CONNECTIONS: &str = "HTTP/1.1 429 Too Many Requests\r\n\
    content-type: text/plain\r\nconnection: close\r\ncontent-length: 56\r\n\r\n\
    429 Too Many Requests: all of max_connections are in use";

/// The same on the file port.
pub(crate) const TOO_MANY_CONNECTIONS_JSON: &str = "HTTP/1.1 429 Too Many Requests\r\n\
    content-type: application/json\r\nconnection: close\r\ncontent-length: 69\r\n\r\n\
    {\"error\":\"overloaded\",\"message\":\"all of max_connections are in use\"}\n";

pub(crate) async fn serve_data<S: Shell>(worker: &Worker<S>, stream: S::Stream, watch: &Rc<Watch>) {
    let (stream, is_upgraded) = (RefCell::new(stream), &Cell::new(false));
    let has_left = &|| has_hung_up::<S>(&stream.borrow());
    let handle = |request| async move {
        is_upgraded.set(upgrade::is_granted(&worker.node, &request));
        if is_upgraded.get() {
            upgrade::switch()
        } else {
            data::handle(worker, request, has_left).await
        }
    };
    // Chosen once for the connection, so that its requests pay nothing for traces that are off.
    let ending = if let Some(spans) = worker.spans() {
        let traced = |request| spans.trace(request, handle);
        Box::pin(connection::serve::<S, _, _>(&stream, watch, HalfClose::Waits, traced)).await
    } else {
        connection::serve::<S, _, _>(&stream, watch, HalfClose::Waits, handle).await
    };
    if is_upgraded.get() {
        resp::serve(worker, stream.into_inner(), watch, Caller::Node).await;
    } else {
        ending.close::<S>(stream, Refusal::describe).await;
    }
}

pub(crate) async fn serve_files<S: Shell>(node: &Node, stream: S::Stream, watch: &Rc<Watch>) {
    let Some(files) = &node.files else { return };
    let handle = |request| files::handle::<S>(node, files, watch, request);
    let stream = RefCell::new(stream);
    let ending = connection::serve::<S, _, _>(&stream, watch, HalfClose::Cancels, handle).await;
    ending.close::<S>(stream, files::describe).await;
}

/// `local_ip` is where the client reached us.
pub(crate) async fn serve_control<S: Shell>(
    node: &Arc<Node>,
    local_ip: IpAddr,
    stream: S::Stream,
    watch: &Watch,
) {
    let handle = |request| async move { control::handle(node, local_ip, &request).await };
    let stream = RefCell::new(stream);
    let ending = connection::serve::<S, _, _>(&stream, watch, HalfClose::Waits, handle).await;
    ending.close::<S>(stream, Refusal::describe).await;
}
