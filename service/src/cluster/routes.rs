//! What requests go by: a snapshot of the cluster, replaced whenever anything in it changes.

use std::net::SocketAddr;
use std::sync::Arc;

use ragfs_core::cluster::{Contact, Fence, Holdings, NodeId, Ring, Stored, position};
use ragfs_core::{Key, Millis};
use ragfs_host::uptime;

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

/// The part that only changes with the view.
#[derive(Default)]
pub(super) struct Layout {
    holdings: Holdings,
    /// With each owner's data address, but for this node's.
    ring: Ring<(NodeId, Option<SocketAddr>)>,
    /// Whether this node has always had the whole ring, so that a key needs no hash.
    is_standalone: bool,
}

#[derive(Clone, Default)]
pub(super) struct Routes {
    pub layout: Arc<Layout>,
    pub lease_until: Millis,
    pub fence: Option<Fence>,
    /// Whether the fence has been up too long for requests to wait on it.
    pub is_stuck: bool,
    pub members: Vec<MemberReport>,
}

/// A member, as `/members` shows it.
#[derive(Clone)]
pub(crate) struct MemberReport {
    pub id: NodeId,
    pub contact: Contact,
    pub incarnation: u64,
    /// `alive`, `suspect` or `dead`.
    pub status: &'static str,
    pub is_in_ring: bool,
    /// When it was last heard from, by the wall clock.
    pub heartbeat: jiff::Timestamp,
}

impl Layout {
    pub fn new(me: NodeId, Stored { view, holdings }: &Stored) -> Self {
        let address = |id| Some(view.member(id).filter(|_| id != me)?.contact()?.data);
        Self {
            holdings: holdings.clone(),
            ring: view.ring().vnodes().iter().map(|&(at, id)| (at, (id, address(id)))).collect(),
            is_standalone: view.records().len() == 1 && holdings.space(0) == Some(Key::PUBLIC),
        }
    }
}

impl Routes {
    #[inline]
    pub fn route(&self, key: &[u8]) -> Route {
        if self.is_standalone() {
            return Route::Here(Key::PUBLIC);
        }
        if !self.has_lease() {
            return Route::Fenced;
        }
        let position = position(key);
        match self.layout.holdings.space(position) {
            Some(space) => Route::Here(space),
            None => {
                let owner = self.layout.ring.owner(position).and_then(|&(_, address)| address);
                owner.map_or(Route::Fenced, Route::There)
            }
        }
    }

    #[inline]
    pub fn is_standalone(&self) -> bool {
        self.layout.is_standalone && self.lease_until == Millis::MAX
    }

    pub fn has_lease(&self) -> bool {
        uptime() < self.lease_until
    }
}
