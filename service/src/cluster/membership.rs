//! Who is alive, suspect or dead, by foca. It decides when a member leaves the ring, and no more.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::time::Duration;

use foca::{AccumulatingRuntime, Foca, Member, NoCustomBroadcast, PostcardCodec, State, Timer};
use ragfs_core::Millis;
use ragfs_core::cluster::NodeId;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use serde::{Deserialize, Serialize};

/// From the first suspicion to death.
const GRACE: Duration = Duration::from_secs(5);

/// One life of a node. No news of an earlier one outranks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Life {
    node: NodeId,
    incarnation: u64,
    /// Counts the times in this incarnation that it was wrongly taken for dead.
    revivals: u64,
}

impl foca::Identity for Life {
    type Addr = NodeId;

    fn renew(&self) -> Option<Self> {
        Some(Self { revivals: self.revivals + 1, ..*self })
    }

    fn addr(&self) -> NodeId {
        self.node
    }

    fn win_addr_conflict(&self, other: &Self) -> bool {
        self > other
    }
}

pub(super) struct Membership {
    foca: Foca<Life, PostcardCodec, SmallRng, NoCustomBroadcast>,
    output: AccumulatingRuntime<Life>,
    /// By when they are due, and then in the order that they were set.
    timers: BTreeMap<(Millis, u64), Timer<Life>>,
    timers_set: u64,
}

impl Membership {
    pub fn new(node: NodeId, incarnation: u64, seed: u64) -> Self {
        let config = foca::Config {
            probe_period: Duration::from_millis(500),
            probe_rtt: Duration::from_millis(200),
            suspect_to_down_after: GRACE,
            max_transmissions: NonZero::new(20).expect("it isn't 0"),
            notify_down_members: true,
            remove_down_after: None,
            ..foca::Config::simple()
        };
        let (life, rng) = (Life { node, incarnation, revivals: 0 }, SmallRng::seed_from_u64(seed));
        Self {
            foca: Foca::new(life, config, rng, PostcardCodec),
            output: AccumulatingRuntime::new(),
            timers: BTreeMap::new(),
            timers_set: 0,
        }
    }

    /// The node's state and incarnation, if foca knows it.
    pub fn of(&self, node: NodeId) -> Option<(State, u64)> {
        let member = self.foca.iter_membership_state().find(|member| member.id().node == node)?;
        Some((member.state(), member.id().incarnation))
    }

    /// Has foca probe a member that it may never hear from.
    pub fn watch(&mut self, node: NodeId) {
        if self.of(node).is_none() {
            let member = std::iter::once(Member::alive(Life { node, incarnation: 0, revivals: 0 }));
            note(self.foca.apply_many(member, false, &mut self.output));
        }
    }

    /// Has foca catch up with a node that has just been heard from.
    pub fn greet(&mut self, node: NodeId, incarnation: u64) {
        if self.of(node) != Some((State::Alive, incarnation)) {
            note(self.foca.announce(Life { node, incarnation, revivals: 0 }, &mut self.output));
        }
    }

    pub fn receive(&mut self, bytes: &[u8]) {
        note(self.foca.handle_data(bytes, &mut self.output));
    }

    pub fn next_timer(&self) -> Option<Millis> {
        self.timers.keys().next().map(|&(due, _)| due)
    }

    /// Fires the timers that are due, and returns what is to be sent.
    pub fn poll(&mut self, now: Millis) -> Vec<(NodeId, Vec<u8>)> {
        // Foca stops probing when it takes a new life, until it is next given members.
        note(self.foca.apply_many(std::iter::empty(), false, &mut self.output));
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            note(self.foca.handle_timer(timer.remove(), &mut self.output));
        }
        while let Some((after, timer)) = self.output.to_schedule() {
            self.timers_set += 1;
            self.timers.insert((now + after.as_millis() as Millis, self.timers_set), timer);
        }
        // Suspicion raises none, so the member list is read instead.
        while self.output.to_notify().is_some() {}
        let messages = std::iter::from_fn(|| self.output.to_send());
        messages.map(|(to, bytes)| (to.node, bytes.into())).collect()
    }
}

/// Foca goes on after each of its errors, which come from a bad packet or a late timer.
fn note(outcome: Result<(), foca::Error>) {
    if let Err(error) = outcome {
        tracing::debug!("gossip: {error}");
    }
}
