//! The order that ownership rests on: store, then publish, then send.

use std::io;
use std::net::SocketAddr;

use foca::State;
use ragfs_core::Millis;
use ragfs_core::cluster::{Fence, Member, NodeId};
use ragfs_host::uptime;
use uuid::Uuid;

use super::{Agent, ROUND};
use crate::cluster::routes::{Layout, Routes};
use crate::cluster::{Identity, MemberReport};
use crate::engine::claim::claim;

/// A fence that has been up this long is not about to fall.
const STUCK_AFTER: Millis = 2_000;

impl Agent {
    /// A node that can't store what it has learnt says nothing, and so loses its lease.
    pub(super) fn commit_or_warn(&mut self) -> bool {
        let Err(error) = self.commit() else { return true };
        self.outbox.clear();
        self.warn(
            "cannot store the cluster's state, so this node is silent",
            format_args!("{error}"),
        );
        false
    }

    pub(super) fn commit(&mut self) -> io::Result<()> {
        if self.identity.ownership != *self.ownership.stored() {
            self.claim_data_dir()?;
            let identity =
                Identity { ownership: self.ownership.stored().clone(), ..self.identity.clone() };
            identity.save(&self.dir)?;
            self.layout = Layout::new(self.me, &identity.ownership).into();
            self.identity = identity;
        }
        self.publish(self.routes(uptime()));

        for (mut address, body) in std::mem::take(&mut self.outbox) {
            if let (SocketAddr::V4(v4), true) = (address, self.is_dual) {
                address.set_ip(v4.ip().to_ipv6_mapped().into());
            }
            // It may be lost in any case.
            _ = self.socket.send_to(&self.wire.seal(body), address);
        }
        Ok(())
    }

    /// Once there are peers, the store's values are only as good as this node's holdings say.
    pub(super) fn claim_data_dir(&self) -> io::Result<()> {
        if self.is_alone() {
            return Ok(());
        }
        claim(&self.data_dir, &self.identity.node_id.to_string())
    }

    /// Ends the lease, unless there is nobody to take over.
    pub fn stop(&mut self) {
        let mut routes = Routes::clone(&self.board.routes.load());
        if routes.lease_until != Millis::MAX {
            (routes.lease_until, routes.is_stuck) = (0, true);
            self.board.post(routes);
        }
    }

    fn routes(&self, now: Millis) -> Routes {
        // It served alone before it was given initial peers, whose cluster may have other values.
        let awaits_peers = self.is_alone() && self.stands_alone_from.is_none_or(|from| now < from);
        let fence = awaits_peers.then_some(Fence::NotAdmitted).or(self.ownership.fence(now));
        Routes {
            layout: self.layout.clone(),
            lease_until: if fence.is_some() { 0 } else { self.ownership.lease_until() },
            fence,
            is_stuck: fence.is_some()
                && self.fenced_since.is_some_and(|since| since + STUCK_AFTER <= now),
            members: self
                .view()
                .records()
                .filter_map(|(id, member)| self.report(id, member, now))
                .collect(),
        }
    }

    fn publish(&mut self, routes: Routes) {
        let before = self.board.routes.load_full();
        match routes.fence {
            Some(fence) if routes.is_stuck && (!before.is_stuck || before.fence != Some(fence)) => {
                tracing::warn!("this node is fenced, as {fence}");
            }
            None if before.is_stuck => tracing::info!("this node serves again"),
            _ => {}
        }
        self.fenced_since = routes.fence.map(|_| self.fenced_since.unwrap_or_else(uptime));
        for member in routes.members.iter().filter(|member| member.id != self.me) {
            let earlier = before.members.iter().find(|earlier| earlier.id == member.id);
            if earlier.is_some_and(|earlier| earlier.status != member.status)
                || (earlier.is_none() && !before.members.is_empty())
            {
                let (id, at) = (Uuid::from_u128(member.id), member.contact.ctrl);
                tracing::info!("the member {id} at {at} is {}", member.status);
            }
        }
        self.board.post(routes);
    }

    /// A node that has been removed is listed only by itself.
    fn report(&self, id: NodeId, member: &Member, now: Millis) -> Option<MemberReport> {
        let (contact, (state, incarnation), heartbeat) = match id == self.me {
            true => (
                self.contact.get(),
                (State::Alive, self.identity.incarnation),
                jiff::Timestamp::now(),
            ),
            false => (
                self.view().member(id)?.contact()?,
                self.membership.of(id).unwrap_or((State::Alive, 0)),
                self.heartbeats.get(&id).copied().unwrap_or_default(),
            ),
        };
        let is_in_ring = member.is_in_ring();
        let status = match state {
            _ if self.ownership.has_heard(id, now, 2 * ROUND) => "alive",
            _ if member.has_left() => "dead",
            State::Alive => "alive",
            State::Down if !is_in_ring => "dead",
            // One that foca has given up on is routed to until it leaves the ring.
            State::Suspect | State::Down => "suspect",
        };
        Some(MemberReport { id, contact, incarnation, status, is_in_ring, heartbeat })
    }
}
