//! One node's lease and holdings.

use alloc::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::roll::{Heard, Roll, Streak};
use super::view::Rank;
use super::{Answer, Ask, Contact, Holdings, LEASE, NodeId, RESTART_WAIT, Stamp, View};
use crate::{Key, Millis};

/// How long a node that was taken out of the ring redirects, before it enters again. Writes may
/// have queued at its door since before others that are done by now.
const RETURN_WAIT: Millis = 1_000;

/// What a node keeps across restarts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stored {
    /// What it knows.
    pub view: View,
    /// What it holds.
    pub holdings: Holdings,
}

/// The state machine. A node serves a key while it holds it and its lease lasts.
///
/// After each call its host must, in this order, make [`stored`](Self::stored) durable, apply the
/// new lease and holdings to requests, and only then send a message. Time is that of a clock that
/// goes on during a pause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ownership {
    me: NodeId,
    run: u64,
    booted: Millis,
    stored: Stored,
    digest: u128,
    view_since: Millis,
    /// Whether it holds all that the view gives it.
    has_taken_over: bool,
    last_space: u64,
    heard: BTreeMap<NodeId, Heard>,
    /// While this lasts, the view has all that any node has taken over under.
    lease: Streak,
    /// While this lasts, no node can have a lease without hearing from this one.
    reach: Streak,
}

/// Why a node has no lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum Fence {
    #[error("no initial peer has admitted it yet: is one running, with the same token?")]
    NotAdmitted,
    #[error("it has just started, and is waiting for the other members")]
    Starting,
    #[error("it can't reach enough of the other members")]
    NoQuorum,
    #[error("it has been removed from its cluster: delete its node.json to join as a new node")]
    Removed,
}

/// Why a member was not removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum RemoveError {
    #[error("the cluster has never had a member with that id")]
    Unknown,
    #[error("that member still answers: stop it first")]
    Running,
}

impl Ownership {
    /// A node that has just started, and is fenced. `run` is fresh random bits.
    pub fn boot(me: NodeId, run: u64, mut stored: Stored, now: Millis) -> Self {
        stored.view.record_mut(me);
        let mut node = Self {
            me,
            run,
            booted: now,
            digest: stored.view.digest(),
            stored,
            view_since: now,
            has_taken_over: false,
            // Far from both of the reserved spaces.
            last_space: run >> 2 | 1 << 62,
            heard: BTreeMap::new(),
            lease: Streak::default(),
            reach: Streak::default(),
        };
        node.tick(now);
        node
    }

    /// Starts a cluster, unless it is in one. What its store has under plain keys is kept.
    pub fn found(&mut self, now: Millis) {
        if !self.stored.view.is_founded() {
            self.change(now, |view, me| {
                let own = view.record_mut(me);
                (own.rank, own.turns, own.resets) = (Rank::Voter, 1, 1);
            });
            self.stored.holdings = Holdings::everything(Key::PUBLIC);
            self.tick(now);
        }
    }

    /// Says where this node is reached.
    pub fn set_contact(&mut self, contact: Contact, now: Millis) {
        self.change(now, |view, me| {
            let own = view.record_mut(me);
            own.moves += u64::from(own.contact.replace(contact) != Some(contact));
        });
        self.tick(now);
    }

    /// What to send to a member, several times a lease and whenever the view changes.
    /// `None` is for an address whose node isn't known.
    pub fn ask(&self, to: Option<NodeId>, now: Millis) -> Ask {
        let agrees = to.and_then(|to| self.heard.get(&to)?.agreed).is_some();
        Ask { stamp: self.stamp(now), view: (!agrees).then(|| self.stored.view.clone()) }
    }

    /// The stamp for an attempt, which starts now, to connect to a member.
    pub fn stamp(&self, now: Millis) -> Stamp {
        Stamp { run: self.run, at: now, digest: self.digest }
    }

    /// Whether this run of this node made the stamp.
    pub fn is_own(&self, stamp: Stamp) -> bool {
        stamp.run == self.run
    }

    /// Takes in an ask that was meant for this node, or has a view.
    pub fn on_ask(&mut self, ask: &Ask, now: Millis) -> Answer {
        self.merge(ask.view.as_ref(), now);
        self.tick(now);
        Answer {
            stamp: ask.stamp,
            digest: self.digest,
            view: (self.digest != ask.stamp.digest).then(|| self.stored.view.clone()),
            lease_left: self.lease.until.saturating_sub(now).min(LEASE),
        }
    }

    /// Takes in an answer.
    pub fn on_answer(&mut self, from: NodeId, answer: &Answer, now: Millis) {
        self.merge(answer.view.as_ref(), now);
        let at = answer.stamp.at;
        if self.is_own(answer.stamp) && at <= now && self.stored.view.member(from).is_some() {
            let heard = self.heard.entry(from).or_default();
            heard.answered = heard.answered.max(at + LEASE);
            if answer.digest == self.digest {
                heard.agreed.get_or_insert(now);
            }
            // For a lease after a start, others may still be acting on this port's refusal.
            if self.has_had_lease() || self.booted + LEASE <= at {
                self.lease.extend(now, at + answer.lease_left.min(LEASE));
            }
        }
        self.tick(now);
    }

    /// The member was not running at some time after `stamp`: its port refused, or was another's.
    pub fn on_refusal(&mut self, from: NodeId, stamp: Stamp, now: Millis) {
        // Under another view, it may have had another address.
        if stamp == self.stamp(stamp.at) && stamp.at <= now {
            let heard = self.heard.entry(from).or_default();
            heard.refused = heard.refused.max(stamp.at + LEASE);
            heard.has_refused_under_view = true;
        }
        self.tick(now);
    }

    /// The member's grace period is over. Repeat this for as long as it is taken for dead.
    ///
    /// A node that has been cut off takes all the others for dead, so that is not enough.
    pub fn on_dead(&mut self, id: NodeId, now: Millis) {
        if self.lease.has_lasted(now, LEASE) && !self.has_heard(id, now, LEASE) {
            self.change(now, |view, _| {
                if view.record(id).is_in_ring() {
                    view.record_mut(id).turns += 1;
                }
            });
            self.tick(now);
        }
    }

    /// An operator says that the member has stopped for good.
    pub fn remove(&mut self, id: NodeId, now: Millis) -> Result<(), RemoveError> {
        if self.stored.view.records().all(|(known, _)| known != id) {
            return Err(RemoveError::Unknown);
        }
        if self.stored.view.member(id).is_none() {
            return Ok(());
        }
        let has_stopped = self.heard.get(&id).is_some_and(|heard| heard.refused > heard.answered);
        if self.has_heard(id, now, LEASE) && !has_stopped {
            return Err(RemoveError::Running);
        }
        // With no lease, it may be that only the removed node knew of some writes.
        let is_reset = self.lease.until <= now && self.stored.view.is_founded();
        self.change(now, |view, me| {
            view.record_mut(id).rank = Rank::Removed;
            if is_reset {
                view.reset(me);
            }
        });
        self.tick(now);
        Ok(())
    }

    /// Acts on the time that has passed.
    pub fn tick(&mut self, now: Millis) {
        if !self.stored.view.is_founded() || self.stored.view.member(self.me).is_none() {
            self.lease = Streak::default();
            return;
        }
        self.renew_lease(now);
        if self.lease.until <= now {
            return;
        }
        let is_known_to_all = self.roll(now).all_agree();
        let may_return = self.lease.has_lasted(now, RETURN_WAIT);
        self.change(now, |view, me| {
            let own = view.record_mut(me);
            own.turns |= u64::from(own.turns == 0 || may_return);
            if is_known_to_all {
                own.rank = Rank::Voter;
            }
        });
        if !self.has_taken_over && self.roll(now).has_bound_everyone(now) {
            self.has_taken_over = true;
            self.last_space += 1;
            let Stored { view, holdings } = &mut self.stored;
            *holdings = holdings.under(&view.ring(), self.me, Some(self.last_space));
        }
    }

    /// What must be durable before the node acts on it.
    pub fn stored(&self) -> &Stored {
        &self.stored
    }

    /// When the lease ends. A node that has no other member has it for ever.
    pub fn lease_until(&self) -> Millis {
        self.lease.until
    }

    /// Why the node has no lease, if it has none.
    pub fn fence(&self, now: Millis) -> Option<Fence> {
        match () {
            () if now < self.lease.until => None,
            () if self.stored.view.member(self.me).is_none() => Some(Fence::Removed),
            () if !self.stored.view.is_founded() => Some(Fence::NotAdmitted),
            () if !self.has_had_lease() => Some(Fence::Starting),
            () => Some(Fence::NoQuorum),
        }
    }

    /// Whether the member has answered an ask of the last `span`, which is at most a lease.
    pub fn has_heard(&self, id: NodeId, now: Millis, span: Millis) -> bool {
        let is_recent = |heard: &Heard| heard.answered > now + LEASE - span;
        id == self.me || self.heard.get(&id).is_some_and(is_recent)
    }

    fn renew_lease(&mut self, now: Millis) {
        let roll = self.roll(now);
        let (all, quorum) = (roll.all_answered(), roll.quorum_answered());
        let accounted = roll.all_accounted_for();
        self.lease.extend(now, all);
        // A candidate may be unknown to some member, which wouldn't wait for it.
        if self.stored.view.record(self.me).rank != Rank::Voter {
            return;
        }
        // While it was running, nobody could take over without it, or a quorum, knowing.
        if self.has_had_lease() {
            self.lease.extend(now, quorum);
        }
        // Stopped members tell it nothing, so they can't make up for a gap.
        if now < self.lease.until {
            self.lease.extend(now, accounted);
        }
        self.reach.extend(now, quorum.max(accounted));
        let has_waited = self.has_had_lease() || self.booted + RESTART_WAIT <= now;
        if self.lease.until <= now && has_waited && self.reach.has_lasted(now, LEASE) {
            self.change(now, View::reset);
            self.lease.extend(now, self.reach.until);
        }
    }

    fn has_had_lease(&self) -> bool {
        self.lease.until > 0
    }

    fn merge(&mut self, other: Option<&View>, now: Millis) {
        if let Some(other) = other.filter(|other| other.is_possible()) {
            self.change(now, |view, _| view.merge(other));
        }
    }

    /// The one way to a new view. It gives up at once whatever another node may now take.
    fn change(&mut self, now: Millis, edit: impl FnOnce(&mut View, NodeId)) {
        let Stored { view, holdings } = &mut self.stored;
        let earlier = view.clone();
        edit(view, self.me);
        if *view == earlier {
            return;
        }
        *holdings = holdings.under(&view.contested_since(&earlier, self.me), self.me, None);
        (self.digest, self.view_since, self.has_taken_over) = (view.digest(), now, false);
        if view.members().count() > 1 {
            self.lease.until = self.lease.until.min(now + LEASE);
        }
        for heard in self.heard.values_mut() {
            (heard.agreed, heard.has_refused_under_view) = (None, false);
        }
    }

    fn roll(&self, now: Millis) -> Roll<'_> {
        let own =
            Heard { answered: now + LEASE, agreed: Some(self.view_since), ..Heard::default() };
        Roll { view: &self.stored.view, heard: &self.heard, me: self.me, own }
    }
}
