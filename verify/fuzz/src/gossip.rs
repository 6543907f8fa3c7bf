//! Three nodes talk, and their datagrams are lost, repeated, damaged and forged.
//!
//! The wire, the membership and the ownership are the server's. Its agent is left out, as that
//! would send to any address that a forgery names.

#[allow(dead_code, reason = "its crate uses the rest")]
#[path = "../../../service/src/cluster/membership.rs"]
mod membership;
#[allow(dead_code, reason = "its crate uses the rest")]
#[path = "../../../service/src/cluster/wire.rs"]
mod wire;

/// What `wire` expects of its crate. There is no token here, so that anyone can tag a datagram.
pub(crate) mod config {
    pub enum Token {}

    impl Token {
        pub fn expose(&self) -> &str {
            match *self {}
        }
    }
}

use std::collections::VecDeque;

use foca::State;
use ragfs_core::Millis;
use ragfs_core::cluster::{LEASE, NodeId, Ownership, Stored};
use uuid::Uuid;

use self::membership::Membership;
use self::wire::{Body, Packet, Rejected, Wire};
use crate::input::Input;
use crate::within_memory;

const NODES: [NodeId; 3] = [0, 1, 2];
const MAX_STEPS: usize = 64;
const MAX_IN_FLIGHT: usize = 32;

/// What `wire` reads of a node's file.
struct Identity {
    node_id: Uuid,
    cluster_id: String,
    incarnation: u64,
}

type Network = VecDeque<(NodeId, Vec<u8>)>;

/// A datagram counts once and only whole, and none can give a node a lease without end.
pub fn gossip(input: &[u8]) {
    let input = &mut Input::new(input);
    let (mut nodes, mut network, mut now) = (NODES.map(Node::new), Network::new(), 1);
    nodes[0].ownership.found(now);
    for _ in 0..MAX_STEPS {
        match input.below(8) {
            _ if input.is_empty() => break,
            0 | 1 => {
                now += 50 << input.below(8);
                nodes[input.below(NODES.len())].poll(now, &mut network);
            }
            2 => _ = network.pop_front(),
            3 => network.rotate_left(network.len().min(1)),
            action => {
                for _ in 0..if action == 4 { network.len() } else { 1 } {
                    let Some((to, mut datagram)) = network.pop_front() else { break };
                    let Some(node) = nodes.get_mut(to as usize) else { continue };
                    if action > 5 {
                        forge(input, &mut datagram, &mut node.wire, now);
                    }
                    node.receive(&datagram, now, &mut network);
                }
            }
        }
        network.truncate(MAX_IN_FLIGHT);
    }
    for node in nodes {
        let stored = node.ownership.stored();
        let file = serde_json::to_vec(stored).expect("what it has learnt can be stored");
        assert_eq!(serde_json::from_slice::<Stored>(&file).ok().as_ref(), Some(stored));
    }
}

fn forge(input: &mut Input, datagram: &mut Vec<u8>, receiver: &mut Wire, now: Millis) {
    let key = blake3::derive_key("ragfs gossip, version 1", b"");
    let tag = datagram.split_off(datagram.len() - blake3::OUT_LEN);
    assert_eq!(blake3::keyed_hash(&key, datagram), tag[..]);
    input.edit(datagram);
    if input.any() && !datagram.is_empty() {
        // A number of one byte becomes any other.
        let (at, number) = (input.below(datagram.len()), input.vary(0));
        datagram.splice(at..=at, postcard::to_allocvec(&number).expect("a `Vec` has room"));
    }
    let new_tag = blake3::keyed_hash(&key, datagram);
    if new_tag != tag[..] {
        let damaged = [&datagram[..], &tag].concat();
        assert!(matches!(receiver.open(&damaged, now), Err(Rejected::Forged)));
    }
    datagram.extend(new_tag.as_bytes());
}

struct Node {
    me: NodeId,
    wire: Wire,
    membership: Membership,
    ownership: Ownership,
}

impl Node {
    fn new(me: NodeId) -> Self {
        let identity =
            Identity { node_id: Uuid::from_u128(me), cluster_id: "c".into(), incarnation: 0 };
        Self {
            me,
            wire: Wire::new(&identity, None),
            membership: Membership::new(me, 0, 0),
            ownership: Ownership::boot(me, me as u64, Stored::default(), 0),
        }
    }

    fn poll(&mut self, now: Millis, network: &mut Network) {
        self.wire.forget_the_silent(now);
        self.ownership.tick(now);
        for other in NODES.into_iter().filter(|&other| other != self.me) {
            self.membership.watch(other);
            if self.membership.of(other).is_some_and(|(state, _)| state == State::Down) {
                self.ownership.on_dead(other, now);
            }
            let ask = Body::Ask(Some(other), self.ownership.ask(Some(other), now));
            network.push_back((other, self.wire.seal(ask)));
        }
        for (to, bytes) in self.membership.poll(now) {
            network.push_back((to, self.wire.seal(Body::Gossip(bytes))));
        }
    }

    fn receive(&mut self, datagram: &[u8], now: Millis, network: &mut Network) {
        let opened = within_memory(8192 + 64 * datagram.len(), || self.wire.open(datagram, now));
        let Ok(Packet { from, serial, body, .. }) = opened else { return };
        assert!(matches!(self.wire.open(datagram, now), Err(Rejected::Replayed)));
        match body {
            _ if from == self.me => {}
            Body::Ask(_, ask) => {
                let answer = Body::Answer(self.ownership.on_ask(&ask, now));
                network.push_back((from, self.wire.seal(answer)));
            }
            Body::Answer(answer) => {
                self.ownership.on_answer(from, &answer, now);
                self.membership.greet(from, serial.0);
            }
            Body::NotHere(member, stamp) => self.ownership.on_refusal(member, stamp, now),
            Body::Gossip(bytes) => self.membership.receive(&bytes),
            Body::Knock | Body::Refusal => {}
        }
        let is_alone = self.ownership.stored().view.members().count() == 1;
        assert!(is_alone || self.ownership.lease_until() <= now + LEASE, "the lease is too long");
    }
}
