//! Nodes that run the real `Ownership`, a network between them, and a judge of what they serve.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::LazyLock;

use ragfs_core::Millis;
use ragfs_core::cluster::{Answer, Ask, NodeId, Ownership, Ring, Stamp, Stored, vnodes};

pub const NODES: usize = 4;
/// How often a node asks the others.
const ROUND: Millis = 1_000;
/// A fuller network loses its oldest message.
const MAX_IN_FLIGHT: usize = 96;

/// A position for each order in which the nodes may succeed each other. All others behave as one of these.
static POSITIONS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let places = |node| vnodes(id(node)).map(move |vnode| (vnode, node));
    let succession = |position: u32| {
        let mut nodes = Vec::from_iter(0..NODES);
        nodes.sort_by_key(|&node| vnodes(id(node)).map(|vnode| vnode.wrapping_sub(position)).min());
        nodes
    };
    let ring = Ring::from_iter((0..NODES).flat_map(places));
    let by_order = BTreeMap::from_iter(ring.vnodes().iter().map(|&(at, _)| (succession(at), at)));
    assert_eq!(by_order.len(), (1..=NODES).product::<usize>());
    by_order.into_values().collect()
});

fn id(node: usize) -> NodeId {
    node as NodeId + 1
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Payload {
    Ask(Ask),
    Answer(Answer),
    Connect(Stamp),
    Refused(Stamp),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Message {
    from: usize,
    to: usize,
    payload: Payload,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Link {
    #[default]
    Up,
    Lossy,
    /// Its messages wait until it is up again.
    Late,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    process: Option<Ownership>,
    pub disk: Stored,
    pub is_paused: bool,
    pub is_isolated: bool,
    /// An operator has removed it, and so never starts it again.
    pub is_gone: bool,
}

impl Node {
    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }
}

/// Who has served a position. Each is taken to have been written to for as long as it did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Served {
    last: Option<(usize, u64)>,
    outdated: BTreeSet<(usize, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    pub nodes: [Node; NODES],
    pub links: [[Link; NODES]; NODES],
    /// Whether the silent are left in the ring, round after round.
    pub is_patient: bool,
    pub had_two_owners: bool,
    pub was_stale: bool,
    founder: usize,
    now: Millis,
    runs: u64,
    in_flight: VecDeque<Message>,
    served: BTreeMap<u32, Served>,
}

impl World {
    /// A cluster of these nodes, of which the first is everyone's initial peer.
    pub fn formed(members: &[usize]) -> Self {
        let mut world = Self { founder: members[0], now: 1, ..Self::default() };
        members.iter().for_each(|&node| world.start(node));
        world.found(world.founder);
        world.run(5);
        assert!(world.is_whole());
        world.served.values_mut().for_each(|served| served.outdated.clear());
        world
    }

    pub fn start(&mut self, node: usize) {
        self.runs += 1;
        let stored = self.nodes[node].disk.clone();
        self.nodes[node].process =
            Some(Ownership::boot(id(node), self.runs << 32, stored, self.now));
        self.ask_around(node);
    }

    pub fn found(&mut self, node: usize) {
        self.step(node, |own, now| own.found(now));
    }

    pub fn kill(&mut self, node: usize) {
        (self.nodes[node].process, self.nodes[node].is_paused) = (None, false);
    }

    /// Sets all the links to a node, and all from it.
    pub fn isolate(&mut self, node: usize, to: Link, from: Link) {
        for other in (0..NODES).filter(|&other| other != node) {
            (self.links[other][node], self.links[node][other]) = (to, from);
        }
        self.nodes[node].is_isolated = (to, from) != (Link::Up, Link::Up);
    }

    pub fn remove(&mut self, through: usize, node: usize) {
        let outcome = self.step(through, |own, now| own.remove(id(node), now));
        self.nodes[node].is_gone |= outcome == Some(Ok(()));
    }

    /// A failure detector may be wrong at any time.
    pub fn accuse(&mut self, node: usize, other: usize) {
        self.step(node, |own, now| own.on_dead(id(other), now));
    }

    /// Time passes with nobody scheduled.
    pub fn idle(&mut self, span: Millis) {
        self.now += span;
    }

    /// Whole rounds, in which all is delivered that can be.
    pub fn run(&mut self, rounds: u64) {
        self.settle();
        for _ in 0..rounds {
            self.idle(ROUND);
            for node in 0..NODES {
                if !self.is_patient {
                    (0..NODES).for_each(|other| self.accuse(node, other));
                }
                self.ask_around(node);
            }
            self.settle();
        }
    }

    pub fn settle(&mut self) {
        while self.deliver(0) {}
    }

    /// Delivers the `nth` of the messages that can be, and says whether there was one.
    pub fn deliver(&mut self, nth: usize) -> bool {
        let is_held = |&Message { from, to, .. }: &Message| {
            self.links[from][to] == Link::Late || self.nodes[to].is_paused
        };
        let ready = self.in_flight.iter().enumerate().filter(|(_, message)| !is_held(message));
        let Some(at) = ready.map(|(at, _)| at).nth(nth) else { return false };
        let Message { from, to, payload } = self.in_flight.remove(at).unwrap();
        let reply = match payload {
            _ if self.links[from][to] == Link::Lossy => None,
            Payload::Ask(ask) => self.step(to, |own, now| Payload::Answer(own.on_ask(&ask, now))),
            Payload::Connect(stamp) => {
                (!self.nodes[to].is_running()).then_some(Payload::Refused(stamp))
            }
            Payload::Answer(answer) => {
                self.step(to, |own, now| own.on_answer(id(from), &answer, now)).and(None)
            }
            Payload::Refused(stamp) => {
                self.step(to, |own, now| own.on_refusal(id(from), stamp, now)).and(None)
            }
        };
        reply.into_iter().for_each(|reply| self.send(to, from, reply));
        true
    }

    pub fn ask_around(&mut self, node: usize) {
        if self.step(node, |own, now| own.tick(now)).is_some() {
            self.send_asks(node);
        }
    }

    /// Whether every position is served, and by every running node.
    pub fn is_whole(&self) -> bool {
        let serves = |node| POSITIONS.iter().any(|&at| self.space(node, at).is_some());
        POSITIONS.iter().all(|&at| (0..NODES).any(|node| self.space(node, at).is_some()))
            && (0..NODES).all(|node| !self.nodes[node].is_running() || serves(node))
    }

    /// Whether any position has changed hands or been dropped.
    pub fn has_lost_values(&self) -> bool {
        self.served.values().any(|served| !served.outdated.is_empty())
    }

    pub fn has_founder_gone(&self) -> bool {
        self.nodes[self.founder].is_gone
    }

    fn send_asks(&mut self, node: usize) {
        let Some(own) = &self.nodes[node].process else { return };
        let mut asks = Vec::new();
        for other in (0..NODES).filter(|&other| other != node) {
            let member = own.stored().view.member(id(other)).map(|_| id(other));
            if member.is_some() || other == self.founder {
                asks.push((other, Payload::Ask(own.ask(member, self.now))));
            }
            if member.is_some() && !self.nodes[other].is_running() {
                asks.push((other, Payload::Connect(own.stamp(self.now))));
            }
        }
        asks.into_iter().for_each(|(to, payload)| self.send(node, to, payload));
    }

    fn send(&mut self, from: usize, to: usize, payload: Payload) {
        if self.in_flight.len() == MAX_IN_FLIGHT {
            self.in_flight.pop_front();
        }
        self.in_flight.push_back(Message { from, to, payload });
    }

    /// One call into a node, as its host makes it. `None` if the node is stopped or paused.
    fn step<T>(
        &mut self,
        node: usize,
        call: impl FnOnce(&mut Ownership, Millis) -> T,
    ) -> Option<T> {
        let Node { process: Some(own), disk, is_paused: false, .. } = &mut self.nodes[node] else {
            return None;
        };
        let had_lease = self.now < own.lease_until();
        let outcome = call(own, self.now);
        let (has_changed, is_news) = (disk != own.stored(), disk.view != own.stored().view);
        if has_changed {
            disk.clone_from(own.stored());
        }
        if has_changed || !had_lease {
            self.judge(node);
        }
        if is_news {
            self.send_asks(node);
        }
        Some(outcome)
    }

    /// A paused node counts too: it may wake, and serve a request, before it does anything else.
    fn space(&self, node: usize, position: u32) -> Option<u64> {
        let own = self.nodes[node].process.as_ref().filter(|own| self.now < own.lease_until())?;
        own.stored().holdings.space(position)
    }

    fn judge(&mut self, node: usize) {
        for &at in POSITIONS.iter() {
            let Some(space) = self.space(node, at) else { continue };
            let mut others = (0..NODES).filter(|&other| other != node);
            self.had_two_owners |= others.any(|other| self.space(other, at).is_some());
            let served = self.served.entry(at).or_default();
            self.was_stale |= served.outdated.contains(&(node, space));
            let before = served.last.replace((node, space));
            served.outdated.extend(before.filter(|&before| before != (node, space)));
        }
    }
}
