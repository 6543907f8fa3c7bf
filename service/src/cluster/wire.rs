//! Datagrams: postcard, followed by a keyed BLAKE3 tag.

use std::collections::HashMap;

use ragfs_core::Millis;
use ragfs_core::cluster::{Answer, Ask, NodeId, Stamp};
use serde::{Deserialize, Serialize};

use super::Identity;
use crate::config::Token;

/// The most that UDP carries.
pub(super) const MAX_DATAGRAM: usize = 65_507;
/// How long a silent sender's count is kept. By then it is out of the ring, which no replay undoes.
const REPLAY_MEMORY: Millis = 15_000;

#[derive(Serialize, Deserialize)]
pub(super) enum Body {
    /// With the node that it is meant for, if that is known.
    Ask(Option<NodeId>, Ask),
    Answer(Answer),
    /// To an ask that was meant for a node that no longer has this address.
    NotHere(NodeId, Stamp),
    /// For the first initial peer. A node that gets its own is that peer.
    Knock,
    /// To an ask from another cluster.
    Refusal,
    /// Foca's.
    Gossip(Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Packet {
    pub cluster_id: String,
    pub from: NodeId,
    /// The sender's incarnation, and its count of packets.
    pub serial: (u64, u64),
    pub body: Body,
}

pub(super) enum Rejected {
    /// It has another token, or is not ours at all.
    Forged,
    /// It, or a later one, has been seen.
    Replayed,
}

pub(super) struct Wire {
    /// With no token it is public, and the tag is only a checksum.
    key: [u8; 32],
    cluster_id: String,
    from: NodeId,
    serial: (u64, u64),
    latest: HashMap<NodeId, ((u64, u64), Millis)>,
}

impl Wire {
    pub fn new(identity: &Identity, token: Option<&Token>) -> Self {
        let secret = token.map_or("", Token::expose);
        Self {
            key: blake3::derive_key("ragfs gossip, version 1", secret.as_bytes()),
            cluster_id: identity.cluster_id.clone(),
            from: identity.node_id.as_u128(),
            serial: (identity.incarnation, 0),
            latest: HashMap::new(),
        }
    }

    pub fn seal(&mut self, body: Body) -> Vec<u8> {
        self.serial.1 += 1;
        let (cluster_id, from, serial) = (self.cluster_id.clone(), self.from, self.serial);
        let mut bytes = postcard::to_allocvec(&Packet { cluster_id, from, serial, body })
            .expect("a packet has nothing that postcard refuses");
        bytes.extend(blake3::keyed_hash(&self.key, &bytes).as_bytes());
        bytes
    }

    pub fn open(&mut self, datagram: &[u8], now: Millis) -> Result<Packet, Rejected> {
        let (bytes, tag) = datagram.split_last_chunk::<32>().ok_or(Rejected::Forged)?;
        // The comparison takes constant time.
        if blake3::keyed_hash(&self.key, bytes) != *tag {
            return Err(Rejected::Forged);
        }
        let packet: Packet = postcard::from_bytes(bytes).map_err(|_| Rejected::Forged)?;
        if self.latest.get(&packet.from).is_some_and(|&(latest, _)| packet.serial <= latest) {
            return Err(Rejected::Replayed);
        }
        self.latest.insert(packet.from, (packet.serial, now));
        Ok(packet)
    }

    pub fn forget_the_silent(&mut self, now: Millis) {
        self.latest.retain(|_, &mut (_, at)| now < at + REPLAY_MEMORY);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_counts_once_and_only_whole() {
        let dir = tempfile::tempdir().unwrap();
        let start = || Wire::new(&Identity::advance(dir.path(), "c").unwrap(), None);
        let (mut before, mut after, mut receiver) = (start(), start(), start());
        let (first, late) = (before.seal(Body::Knock), before.seal(Body::Knock));
        for at in 0..first.len() {
            let mut changed = first.clone();
            changed[at] ^= 1;
            assert!(matches!(receiver.open(&changed, 0), Err(Rejected::Forged)));
            assert!(matches!(receiver.open(&first[..at], 0), Err(Rejected::Forged)));
        }
        assert!(receiver.open(&first, 0).is_ok());
        assert!(matches!(receiver.open(&first, 0), Err(Rejected::Replayed)));
        assert!(receiver.open(&after.seal(Body::Knock), 0).is_ok());
        assert!(matches!(receiver.open(&late, 0), Err(Rejected::Replayed)));
    }
}
