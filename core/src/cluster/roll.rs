//! The roll call: what a node has lately heard from each other member, and what that adds up to.

use alloc::collections::BTreeMap;

use super::view::Rank;
use super::{LEASE, NodeId, View};
use crate::Millis;

/// What is known of one member. A time that has passed, such as 0, is no evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Heard {
    /// Until when its last answer counts.
    pub answered: Millis,
    /// Until when the last refusal by its port counts.
    pub refused: Millis,
    /// Since when it is known to have the present view.
    pub agreed: Option<Millis>,
    /// Whether its port has refused since the present view was taken.
    pub has_refused_under_view: bool,
}

/// A span of time with no gap in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Streak {
    since: Millis,
    pub until: Millis,
}

impl Streak {
    pub fn extend(&mut self, now: Millis, until: Millis) {
        if until <= now {
            return;
        }
        if self.until <= now {
            self.since = now;
        }
        self.until = self.until.max(until);
    }

    pub fn has_lasted(self, now: Millis, duration: Millis) -> bool {
        now < self.until && self.since + duration <= now
    }
}

/// The members as one of them sees them at one moment.
pub(super) struct Roll<'a> {
    pub view: &'a View,
    pub heard: &'a BTreeMap<NodeId, Heard>,
    pub me: NodeId,
    /// What it would have heard from itself.
    pub own: Heard,
}

impl Roll<'_> {
    /// Until when the answers of all the members count.
    pub fn all_answered(&self) -> Millis {
        self.others().map(|heard| heard.answered).min().unwrap_or(Millis::MAX)
    }

    /// Until when every member counts as having answered or stopped.
    pub fn all_accounted_for(&self) -> Millis {
        self.others().map(|heard| heard.answered.max(heard.refused)).min().unwrap_or(0)
    }

    /// Until when the answers of a quorum count.
    pub fn quorum_answered(&self) -> Millis {
        let ends = self.members().map(|(_, heard)| heard.answered);
        ends.filter(|&end| self.is_quorum(|heard| heard.answered >= end)).max().unwrap_or(0)
    }

    pub fn all_agree(&self) -> bool {
        self.others().all(|heard| heard.agreed.is_some())
    }

    /// Whether no node can still serve without knowing the present view.
    pub fn has_bound_everyone(&self, now: Millis) -> bool {
        // The margin is for clocks that run at different rates.
        let is_old = |since: Millis| since + LEASE + LEASE / 16 <= now;
        let has_stopped = |heard: &Heard| heard.has_refused_under_view && now < heard.refused;
        self.others().all(|heard| heard.agreed.is_some() || has_stopped(&heard))
            || self.is_quorum(|heard| heard.agreed.is_some_and(is_old))
    }

    /// Whether those who pass are most of the voters, or half with the lowest id.
    ///
    /// Another node may take a candidate for a voter already, so one that fails counts against.
    fn is_quorum(&self, passes: impl Fn(&Heard) -> bool) -> bool {
        let votes = self.members().filter_map(|(rank, heard)| match passes(&heard) {
            true => (rank == Rank::Voter).then_some(1),
            false => Some(-1),
        });
        let lowest = votes.clone().next().unwrap_or(0);
        2 * votes.sum::<i32>() + lowest > 0
    }

    fn members(&self) -> impl Iterator<Item = (Rank, Heard)> + Clone {
        self.view.members().map(|(id, member)| (member.rank, self.of(id)))
    }

    fn others(&self) -> impl Iterator<Item = Heard> {
        self.view.members().filter(|&(id, _)| id != self.me).map(|(id, _)| self.of(id))
    }

    fn of(&self, id: NodeId) -> Heard {
        if id == self.me { self.own } else { self.heard.get(&id).copied().unwrap_or_default() }
    }
}
