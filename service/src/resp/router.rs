//! Where a pipeline's keys are served.

use ragfs_host::Key;

use super::op::Op;
use super::reply::Error;
use super::{Caller, Context};
use crate::Shell;
use crate::cluster::Route;

pub(super) const FENCED: Error =
    Error::fixed("TRYAGAIN the cluster is changing, or this node is cut off from it");

pub(super) struct Router<'a, S: Shell> {
    cx: Context<'a, S>,
    /// As of the window's start, by when all of its commands had arrived.
    is_standalone: bool,
    /// Whether a read, and a write, has waited for a fence in vain. The rest then don't.
    has_given_up: [bool; 2],
    /// Whether a step has met a fence.
    pub was_held_up: bool,
}

impl<'a, S: Shell> Router<'a, S> {
    pub fn new(cx: Context<'a, S>) -> Self {
        Self { cx, is_standalone: false, has_given_up: [false; 2], was_held_up: false }
    }

    pub fn begin_window(&mut self) {
        self.is_standalone = self.cx.node.cluster.is_standalone();
    }

    #[inline]
    pub async fn route(&mut self, key: &[u8], op: &Op<'_>) -> Route {
        if self.is_standalone {
            return Route::Here(Key::PUBLIC);
        }
        let (cluster, is_write) = (&self.cx.node.cluster, op.miss().is_none());
        let has_given_up = &mut self.has_given_up[usize::from(is_write)];
        let mut route = cluster.route(key);
        if route == Route::Fenced && !*has_given_up {
            self.was_held_up = true;
            route = cluster.route_patiently::<S>(key, is_write).await;
        }
        *has_given_up |= route == Route::Fenced;
        match route {
            Route::There(_) if self.cx.caller == Caller::Node => Route::Fenced,
            route => route,
        }
    }

    /// Whether a write that was just done here went where no reader will look.
    #[inline]
    pub async fn has_lost(&mut self, key: Key<'_>, op: &Op<'_>) -> bool {
        !self.is_standalone
            && op.miss().is_none()
            && self.route(key.bytes, op).await != Route::Here(key.space)
    }
}
