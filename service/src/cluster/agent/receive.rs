//! What the agent does with a datagram. Its replies go out at the next poll.

use std::net::SocketAddr;

use ragfs_core::Millis;
use ragfs_core::cluster::{Ask, LEASE, NodeId};
use ragfs_host::uptime;

use super::{Agent, FOUNDING_WAIT};
use crate::cluster::wire::{Body, Packet, Rejected};

/// The most nodes that a cluster may ever have had. Their records must fit in one datagram.
const MAX_RECORDS: usize = 512;

impl Agent {
    pub fn receive(&mut self, datagram: &[u8], source: SocketAddr) {
        let (now, source) = (uptime(), SocketAddr::new(source.ip().to_canonical(), source.port()));
        let Packet { cluster_id, from, serial, body } = match self.wire.open(datagram, now) {
            Ok(packet) => packet,
            Err(Rejected::Replayed) => return,
            Err(Rejected::Forged) => {
                let cause = format_args!("{source} has another token, or is not a ragfs node");
                return self.warn("ignoring gossip", cause);
            }
        };
        if cluster_id != self.identity.cluster_id {
            if matches!(body, Body::Ask(..)) {
                self.outbox.push((source, Body::Refusal));
            }
            let ours = self.identity.cluster_id.clone();
            let cause = format_args!("{source} has the cluster_id {cluster_id:?}, not {ours:?}");
            return self.warn("refusing a node", cause);
        }
        if from == self.me {
            return self.on_echo(&body, source);
        }
        match body {
            Body::Ask(Some(meant), ask) if meant != self.me => {
                self.outbox.push((source, Body::NotHere(meant, ask.stamp())));
                // It has taken that node's place, so this is likely its cluster.
                if self.view().member(from).is_none() {
                    self.ask(None, source, now);
                }
            }
            Body::Ask(_, ask) => self.on_ask(from, &ask, source, now),
            Body::Answer(answer) => {
                self.ownership.on_answer(from, &answer, now);
                if self.view().member(from).is_some() {
                    self.membership.greet(from, serial.0);
                    self.heartbeats.insert(from, jiff::Timestamp::now());
                }
            }
            Body::NotHere(member, stamp) => self.ownership.on_refusal(member, stamp, now),
            Body::Gossip(bytes) if self.view().member(from).is_some() => {
                self.membership.receive(&bytes);
            }
            Body::Gossip(_) | Body::Knock | Body::Refusal => {}
        }
    }

    fn on_ask(&mut self, from: NodeId, ask: &Ask, source: SocketAddr, now: Millis) {
        let is_stranger = self.view().member(from).is_none() && ask.is_from_newcomer();
        if is_stranger && self.view().records().len() >= MAX_RECORDS {
            let cause = format_args!("{source} would be over the limit of {MAX_RECORDS} node ids");
            return self.warn("the cluster is full", cause);
        }
        self.introduce_to(source, now);
        let answer = self.ownership.on_ask(ask, now);
        self.outbox.push((source, Body::Answer(answer)));
        // It is back, and neither should wait a round for a lease.
        if self.view().member(from).is_some() && !self.ownership.has_heard(from, now, LEASE) {
            self.ask(Some(from), source, now);
        }
    }

    /// A packet with this node's own id.
    fn on_echo(&mut self, body: &Body, source: SocketAddr) {
        if matches!(body, Body::Knock) {
            self.stands_alone_from.get_or_insert(self.booted + FOUNDING_WAIT);
        } else if !matches!(body, Body::Ask(None, ask) if self.ownership.is_own(ask.stamp())) {
            let cause = format_args!("{source} has this node's id; delete the copied node.json");
            self.warn("ignoring a node", cause);
        }
    }
}
