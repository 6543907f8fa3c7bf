//! What a node knows of its cluster. Every field only grows, so any two views merge.

use alloc::collections::BTreeMap;
use core::hash::Hasher;
use core::net::SocketAddr;

use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher13};

use super::{NodeId, Ring, vnodes};

/// Every node that has ever been a member.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct View(BTreeMap<NodeId, Member>);

/// One node's record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    pub(super) rank: Rank,
    /// Counts its entries into the ring and its exits, so it is odd while it is in.
    pub(super) turns: u64,
    /// Counts the times that it had every node drop everything. Founding a ring is one.
    pub(super) resets: u64,
    /// Counts its changes of `contact`.
    pub(super) moves: u64,
    pub(super) contact: Option<Contact>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub(super) enum Rank {
    /// Some member may not have heard of it yet.
    #[default]
    Candidate,
    /// Every member knows it.
    Voter,
    /// An operator has said that it is gone for good.
    Removed,
}

/// Where a node is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Contact {
    /// Its data port.
    pub data: SocketAddr,
    /// Its control port.
    pub ctrl: SocketAddr,
}

impl Member {
    /// Whether it has vnodes.
    pub fn is_in_ring(&self) -> bool {
        self.turns % 2 == 1 && self.rank != Rank::Removed
    }

    /// Whether it was in the ring, and has been taken out.
    pub fn has_left(&self) -> bool {
        self.turns > 0 && !self.is_in_ring()
    }

    /// Where it is reached, once it has said so.
    pub fn contact(&self) -> Option<Contact> {
        self.contact
    }

    fn merge(&mut self, other: &Self) {
        self.rank = self.rank.max(other.rank);
        self.turns = self.turns.max(other.turns);
        self.resets = self.resets.max(other.resets);
        (self.moves, self.contact) = (self.moves, self.contact).max((other.moves, other.contact));
    }
}

impl View {
    /// The members that haven't been removed, by id.
    pub fn members(&self) -> impl Iterator<Item = (NodeId, &Member)> + Clone {
        self.records().filter(|(_, member)| member.rank != Rank::Removed)
    }

    /// A member, unless it has been removed.
    pub fn member(&self, id: NodeId) -> Option<&Member> {
        self.0.get(&id).filter(|member| member.rank != Rank::Removed)
    }

    /// Every member, removed or not, by id.
    pub fn records(&self) -> impl ExactSizeIterator<Item = (NodeId, &Member)> + Clone {
        self.0.iter().map(|(&id, member)| (id, member))
    }

    /// Whether it is of a cluster, rather than of new nodes that wait for one.
    pub fn is_founded(&self) -> bool {
        self.0.values().any(|member| member.resets > 0)
    }

    /// Who owns what.
    pub fn ring(&self) -> Ring<NodeId> {
        ring_of(self.members().filter(|(_, member)| member.is_in_ring()).map(|(id, _)| id))
    }

    /// The ring's arcs that were `me`'s all the way from `earlier` to this view, if they were then.
    ///
    /// Any view between the two may have been served under. So each node that has had a turn
    /// counts as if it were in the ring.
    pub(super) fn contested_since(&self, earlier: &Self, me: NodeId) -> Ring<NodeId> {
        let was_reset = self.records().any(|(id, now)| now.resets != earlier.record(id).resets);
        let has_turned = |id| self.record(id).turns != earlier.record(id).turns;
        if was_reset || has_turned(me) || !self.record(me).is_in_ring() {
            return Ring::default();
        }
        ring_of(self.0.keys().copied().filter(|&id| id == me || has_turned(id)))
    }

    pub(super) fn record(&self, id: NodeId) -> Member {
        self.0.get(&id).copied().unwrap_or_default()
    }

    pub(super) fn record_mut(&mut self, id: NodeId) -> &mut Member {
        self.0.entry(id).or_default()
    }

    /// Has every node drop everything, once it hears of this.
    pub(super) fn reset(&mut self, by: NodeId) {
        self.record_mut(by).resets += 1;
        // Otherwise the turns in a returning node's view would cost the others their values again.
        let turned = self.0.values_mut().filter(|member| member.turns > 0);
        turned.for_each(|member| member.turns += 1 << 16);
    }

    /// Whether its counts could have been counted. Those of a made-up one would overflow.
    pub(super) fn is_possible(&self) -> bool {
        self.0.values().all(|member| member.turns.max(member.resets).max(member.moves) < 1 << 62)
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.records().for_each(|(id, member)| self.record_mut(id).merge(member));
    }

    /// The same on every machine, which the `Hash` of a `View` is not.
    pub(super) fn digest(&self) -> u128 {
        let mut hasher = SipHasher13::new();
        for (id, Member { rank, turns, resets, moves, .. }) in self.records() {
            let fields = [id, *rank as u128, (*turns).into(), (*resets).into(), (*moves).into()];
            hasher.write(fields.map(u128::to_le_bytes).as_flattened());
        }
        hasher.finish128().as_u128()
    }
}

fn ring_of(nodes: impl Iterator<Item = NodeId>) -> Ring<NodeId> {
    nodes.flat_map(|id| vnodes(id).map(move |vnode| (vnode, id))).collect()
}
