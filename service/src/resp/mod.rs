//! The RESP port, which stands in for Redis. `docs/redis.md` describes it.

mod ahead;
mod commands;
mod connection;
mod forward;
mod frame;
mod inline;
mod input;
mod keyspace;
mod link;
mod local;
mod memory;
mod op;
mod pipeline;
mod reply;
mod router;
mod tally;
mod wire;

use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::atomic::AtomicI64;
use std::time::Instant;

use ragfs_host::Store;

use self::commands::Session;
use self::connection::Connection;
use self::keyspace::Flushes;
pub(crate) use self::link::Links;
use self::reply::Error;
use self::tally::Tally;
use self::wire::Wire;
use crate::config::{Config, ConfigError, EngineName};
use crate::server::{Node, Watch, Worker};
use crate::{Shell, http};

/// What a node asks another's data port to upgrade to.
pub(crate) const PROTOCOL: &str = "ragfs-resp";
/// The whole reply to a connection over the limit.
pub(crate) const TOO_MANY_CONNECTIONS: &str = "-ERR max number of clients reached\r\n";

/// Who is at the other end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Client,
    /// Another node, which has shown its token. What it asks is never forwarded again.
    Node,
}

/// What all threads share.
pub(crate) struct Shared {
    /// One for each worker.
    tallies: Box<[Tally]>,
    flushes: Flushes,
    last_client_id: AtomicI64,
    started: Instant,
}

impl Shared {
    pub fn new(workers: usize) -> Self {
        Self {
            tallies: (0..workers).map(|_| Tally::default()).collect(),
            flushes: Flushes::default(),
            last_client_id: AtomicI64::new(0),
            started: Instant::now(),
        }
    }
}

/// The address to listen on, if any. Refuses one that other machines could use without a token.
pub(crate) fn listen_addr(config: &Config) -> Result<Option<SocketAddr>, ConfigError> {
    let Some(addr) = config.server.listen_resp_addr else { return Ok(None) };
    if config.storage.engine != EngineName::Cache2 {
        let cause = r#"the foyer engine serves only HTTP; remove this, or set engine = "cache2""#;
        return Err(config.error("server.listen_resp_addr", cause));
    }
    if config.token()?.is_none() && !addr.ip().to_canonical().is_loopback() {
        return Err(config.error(
            "server.listen_resp_addr",
            format!(
                "{addr} is not loopback, so the RESP port needs a token; set server.token_env to \
                 the name of a variable that holds one"
            ),
        ));
    }
    Ok(Some(addr))
}

pub(crate) async fn serve<S: Shell>(
    worker: &Worker<S>,
    stream: S::Stream,
    watch: &Rc<Watch>,
    caller: Caller,
) {
    let Some(store) = worker.store.native() else { return };
    let node = &*worker.node;
    let cx = Context { node, store, worker, tally: &node.resp.tallies[worker.index], caller };
    let (session, wire) = (Session::new(node, caller), Wire::new(stream, watch.clone(), node));
    let mut connection = Connection { cx, session, wire };
    let end = connection.serve(watch).await;
    let mut wire = connection.wire;
    match end {
        Err(End::Gone) => {
            if watch.has_timed_out() && wire.has_unsent() {
                tracing::warn!(
                    "closed a RESP connection that took no reply for body_timeout_ms; \
                     a pipeline of over 4 MiB each way must read as it writes"
                );
            }
            return;
        }
        Err(End::Fault(error)) => {
            cx.tally.errors.add_one();
            error.push(&mut wire.out);
        }
        Ok(()) | Err(End::Done) => {}
    }
    if wire.finish().await.is_ok() {
        http::linger::<S>(&mut wire.stream).await;
    }
}

/// What a connection works with.
struct Context<'a, S: Shell> {
    node: &'a Node,
    store: &'a Store<S::Device>,
    worker: &'a Worker<S>,
    tally: &'a Tally,
    caller: Caller,
}

impl<S: Shell> Clone for Context<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Shell> Copy for Context<'_, S> {}

impl<S: Shell> Context<'_, S> {
    /// The nodes that a command on all keys goes on to. `None` if this one is fenced.
    fn others(self) -> Option<Vec<SocketAddr>> {
        match self.caller {
            Caller::Client => self.node.cluster.others(),
            Caller::Node => Some(Vec::new()),
        }
    }
}

/// Why a connection ends.
enum End {
    /// The other end has no more to say, and gets the replies so far.
    Done,
    /// It gets those, and then this.
    Fault(Error),
    /// Nothing more can be sent.
    Gone,
}
