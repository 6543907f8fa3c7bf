//! The members that a control port lists, and the route table that they make.

use std::fmt;

use ragfs_core::cluster::Ring;
use serde::{Deserialize, Serialize};

use crate::address::Address;

/// What the cluster thinks of a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Liveness {
    /// It answers.
    Alive,
    /// It has missed a probe, and keeps its keys for a grace period.
    Suspect,
    /// It has no keys.
    Dead,
}

impl fmt::Display for Liveness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Deserialize)]
pub(crate) struct Member {
    pub node_id: String,
    #[serde(rename = "advertise_data_url")]
    pub data: Address,
    #[serde(rename = "advertise_ctrl_url")]
    pub control: Address,
    pub status: Liveness,
    vnodes: Vec<u32>,
}

/// The page `/members`.
#[derive(Deserialize)]
pub(crate) struct Listing {
    members: Vec<Member>,
}

#[derive(Default)]
pub(crate) struct Table {
    /// In the order of their ids, which settles a tie on the ring.
    pub members: Vec<Member>,
    /// Of places in `members`.
    pub ring: Ring<usize>,
}

impl From<Listing> for Table {
    fn from(Listing { mut members }: Listing) -> Self {
        members.sort_by(|a, b| a.node_id.cmp(&b.node_id));
        // Percas lists a dead member's vnodes too.
        let ring = (members.iter().enumerate())
            .filter(|(_, member)| member.status != Liveness::Dead)
            .flat_map(|(place, member)| member.vnodes.iter().map(move |&vnode| (vnode, place)))
            .collect();
        Self { members, ring }
    }
}

impl Table {
    pub fn is_usable(&self) -> bool {
        !self.ring.vnodes().is_empty()
    }

    pub fn owner(&self, position: u32) -> Option<&Address> {
        self.ring.owner(position).map(|&place| &self.members[place].data)
    }

    /// A dead member's address may be someone else's by now.
    pub fn living(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.status != Liveness::Dead)
    }
}
