//! Connections between their calls.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::address::Address;
use crate::connection::Connection;

/// Well under the 120 s after which a server closes one, so that no write races with that.
const MAX_IDLE: Duration = Duration::from_secs(30);

/// It holds at most as many for a node as were lately in use at once.
pub(crate) struct Pool(Mutex<Idle>);

struct Idle {
    /// Each with the time of its last call, the latest last.
    by_node: HashMap<Address, Vec<(Instant, Connection)>>,
    next_sweep: Instant,
}

impl Pool {
    pub fn new() -> Self {
        Self(Mutex::new(Idle { by_node: HashMap::new(), next_sweep: Instant::now() }))
    }

    pub fn take(&self, node: &Address) -> Option<Connection> {
        let (mut idle, now) = (self.0.lock(), Instant::now());
        if now >= idle.next_sweep {
            idle.next_sweep = now + MAX_IDLE;
            idle.by_node.retain(|_, connections| {
                connections.retain(|&(used, _)| now < used + MAX_IDLE);
                !connections.is_empty()
            });
        }
        idle.by_node.get_mut(node)?.pop().map(|(_, connection)| connection)
    }

    pub fn put(&self, node: &Address, connection: Connection) {
        let entry = (Instant::now(), connection);
        self.0.lock().by_node.entry(node.clone()).or_default().push(entry);
    }
}
