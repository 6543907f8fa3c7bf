//! Runs the core's ownership and foca's membership against the real disk, clock and socket.

mod publish;
mod receive;

use std::collections::HashMap;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::path::PathBuf;
use std::sync::Arc;

use foca::State;
use ragfs_core::Millis;
use ragfs_core::cluster::{Contact, NodeId, Ownership, RemoveError, Stamp, View};
use ragfs_host::uptime;

use super::contact::OwnContact;
use super::membership::Membership;
use super::routes::Layout;
use super::wire::{Body, Wire};
use super::{Board, Identity};
use crate::config::{Config, Token};

/// How often every member is asked.
const ROUND: Millis = 500;
/// How long the first initial peer listens for a cluster that has outlived its files, before it
/// founds one. Such a cluster asks at its address every round.
const FOUNDING_WAIT: Millis = 2 * ROUND + 200;

/// An attempt to connect to a silent member, to learn whether it has stopped.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub address: SocketAddr,
    member: NodeId,
    stamp: Stamp,
}

pub(super) struct Agent {
    me: NodeId,
    ownership: Ownership,
    membership: Membership,
    /// As it is on disk.
    identity: Identity,
    dir: PathBuf,
    data_dir: PathBuf,
    contact: OwnContact,
    socket: UdpSocket,
    /// Whether the socket is IPv6, and so reaches IPv4 by mapped addresses.
    is_dual: bool,
    wire: Wire,
    /// What waits for the state to be stored and published.
    outbox: Vec<(SocketAddr, Body)>,
    board: Arc<Board>,
    layout: Arc<Layout>,
    heartbeats: HashMap<NodeId, jiff::Timestamp>,
    booted: Millis,
    next_round: Millis,
    /// The view that the members were last asked under.
    asked_under: View,
    /// From when it may serve with no other member. `None` while an initial peer has to admit it.
    stands_alone_from: Option<Millis>,
    fenced_since: Option<Millis>,
    warned_at: HashMap<&'static str, Millis>,
}

impl Agent {
    pub fn new(
        config: &Config,
        identity: Identity,
        token: Option<&Token>,
        contact: Contact,
        socket: UdpSocket,
        board: &Arc<Board>,
    ) -> io::Result<Self> {
        let (me, now, run) = (identity.node_id.as_u128(), uptime(), getrandom::u64()?);
        let mut agent = Self {
            me,
            ownership: Ownership::boot(me, run, identity.ownership.clone(), now),
            membership: Membership::new(me, identity.incarnation, run),
            dir: config.server.dir.clone(),
            data_dir: config.data_dir(),
            contact: OwnContact::new(contact),
            is_dual: socket.local_addr()?.is_ipv6(),
            socket,
            wire: Wire::new(&identity, token),
            outbox: Vec::new(),
            board: board.clone(),
            layout: Layout::new(me, &identity.ownership).into(),
            heartbeats: HashMap::new(),
            booted: now,
            next_round: now,
            asked_under: View::default(),
            stands_alone_from: config.server.initial_peers.is_empty().then_some(now),
            fenced_since: None,
            warned_at: HashMap::new(),
            identity,
        };
        agent.found_if_due(now);
        // An earlier run may have used another data directory.
        agent.claim_data_dir()?;
        agent.commit()?;
        Ok(agent)
    }

    /// Does what is due, and returns the ports to try and when to call again.
    pub fn poll(&mut self) -> (Vec<Probe>, Millis) {
        let now = uptime();
        let is_round = self.next_round <= now;
        if is_round {
            self.next_round = now + ROUND;
            self.wire.forget_the_silent(now);
            self.found_if_due(now);
            self.ownership.tick(now);
        }
        for (member, _) in self.others() {
            if self.view().member(member).is_some_and(|member| !member.has_left()) {
                self.membership.watch(member);
            }
            if self.membership.of(member).is_some_and(|(state, _)| state == State::Down) {
                self.ownership.on_dead(member, now);
            }
        }
        let is_news = self.asked_under != *self.view();
        let probes = if is_round || is_news { self.ask_everyone(now) } else { Vec::new() };
        for (member, bytes) in self.membership.poll(now) {
            if let Some(address) = self.address_of(member) {
                self.outbox.push((address, Body::Gossip(bytes)));
            }
        }
        self.commit_or_warn();
        (probes, self.membership.next_timer().unwrap_or(Millis::MAX).min(self.next_round))
    }

    /// Asks at the addresses of an initial peer.
    pub fn approach(&mut self, addresses: &[SocketAddr], is_first: bool) {
        let is_dual = self.is_dual;
        let usable = addresses.iter().filter(|address| address.is_ipv4() || is_dual);
        for (at, &address) in usable.enumerate() {
            if is_first && at == 0 && self.stands_alone_from.is_none() {
                self.outbox.push((address, Body::Knock));
            }
            if self.others().iter().all(|&(_, known)| known != address) {
                self.ask(None, address, uptime());
            }
        }
        self.commit_or_warn();
    }

    pub fn on_refusal(&mut self, probe: Probe) {
        self.ownership.on_refusal(probe.member, probe.stamp, uptime());
        self.commit_or_warn();
    }

    /// `None` if the removal could not be stored.
    pub fn remove(&mut self, member: NodeId) -> Option<Result<(), RemoveError>> {
        let outcome = self.ownership.remove(member, uptime());
        self.ask_everyone(uptime());
        self.commit_or_warn().then_some(outcome)
    }

    /// Whether it has both a lease and another member.
    pub fn is_settled(&self) -> bool {
        self.fenced_since.is_none() && !self.is_alone()
    }

    fn found_if_due(&mut self, now: Millis) {
        if self.stands_alone_from.is_some_and(|from| from <= now) {
            self.ownership.found(now);
        }
    }

    fn ask_everyone(&mut self, now: Millis) -> Vec<Probe> {
        let others = self.others();
        others.iter().for_each(|&(member, address)| self.ask(Some(member), address, now));
        self.asked_under = self.view().clone();
        let is_silent = |member| !self.ownership.has_heard(member, now, ROUND * 3 / 2);
        // A loopback address of another machine would be refused by this one.
        let is_meant = |address: SocketAddr| {
            !address.ip().is_loopback() || self.contact.get().ctrl.ip().is_loopback()
        };
        let silent = others.into_iter().filter(|&(member, at)| is_silent(member) && is_meant(at));
        let stamp = self.ownership.stamp(now);
        silent.map(|(member, address)| Probe { address, member, stamp }).collect()
    }

    fn ask(&mut self, member: Option<NodeId>, address: SocketAddr, now: Millis) {
        self.introduce_to(address, now);
        self.outbox.push((address, Body::Ask(member, self.ownership.ask(member, now))));
    }

    fn introduce_to(&mut self, peer: SocketAddr, now: Millis) {
        if let Some(contact) = self.contact.for_peer(peer) {
            self.ownership.set_contact(contact, now);
        }
    }

    fn view(&self) -> &View {
        &self.ownership.stored().view
    }

    fn is_alone(&self) -> bool {
        self.view().records().len() == 1
    }

    fn address_of(&self, member: NodeId) -> Option<SocketAddr> {
        Some(self.view().member(member)?.contact()?.ctrl)
    }

    /// The other members, with their control addresses.
    fn others(&self) -> Vec<(NodeId, SocketAddr)> {
        let others = self.view().members().filter(|&(id, _)| id != self.me);
        others.filter_map(|(id, member)| Some((id, member.contact()?.ctrl))).collect()
    }

    /// Logs each kind of trouble once a minute at most.
    fn warn(&mut self, kind: &'static str, detail: std::fmt::Arguments) {
        let now = uptime();
        if self.warned_at.get(kind).is_none_or(|&at| at + 60_000 <= now) {
            self.warned_at.insert(kind, now);
            tracing::warn!("{kind}: {detail}");
        }
    }
}
