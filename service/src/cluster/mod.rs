//! This node's part in its cluster.

use std::net::SocketAddr;

use crate::Shell;

/// Where a key is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// On this node, in this space of its store.
    Here(u64),
    /// On the node with this data address.
    There(SocketAddr),
    /// Nowhere that this node can vouch for. A read misses, and a write is refused.
    Fenced,
}

pub(crate) struct Cluster;

impl Cluster {
    /// Ask after a request has arrived. The answer is then good for all of that request.
    pub fn route(&self, _key: &[u8]) -> Route {
        Route::Here(0)
    }

    /// The same, but it waits a moment for a fence that has only just gone up.
    pub async fn route_patiently<S: Shell>(&self, key: &[u8]) -> Route {
        self.route(key)
    }

    /// The data addresses of the ring's other members. `None` if this node is fenced.
    pub fn others(&self) -> Option<Vec<SocketAddr>> {
        Some(Vec::new())
    }
}
