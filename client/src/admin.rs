//! What an operator asks of the control ports.

use futures_util::future::join_all;
use hyper::Method;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::members::Member;
use crate::message::Call;
use crate::{Client, Error, Liveness};

/// A member as the cluster sees it, and as it sees itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MemberReport {
    /// Its UUID.
    pub node_id: String,
    /// Its data port.
    pub data_url: String,
    /// Its control port.
    pub control_url: String,
    /// What the cluster thinks of it.
    pub liveness: Liveness,
    /// Its part of the ring, from 0 to 1.
    pub share: f64,
    /// Its own answer. A dead member isn't asked.
    pub status: Option<Result<NodeStatus, Error>>,
}

/// What a ragfs node says of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeStatus {
    /// Why it serves nothing, if that is so.
    pub fenced: Option<String>,
    /// The gets that found a value, since it started.
    pub hits: u64,
    /// The gets that found none.
    pub misses: u64,
    /// The keys in its store.
    pub entries: u64,
    /// What its RAM tier holds.
    pub ram_used_bytes: u64,
    /// What its RAM tier can hold.
    pub ram_capacity_bytes: u64,
    /// What its logs hold.
    pub disk_used_bytes: u64,
    /// What its logs can hold.
    pub disk_capacity_bytes: u64,
}

impl NodeStatus {
    /// The part of its gets that hit, from 0 to 1. `None` before the first.
    pub fn hit_ratio(&self) -> Option<f64> {
        let gets = self.hits as f64 + self.misses as f64;
        (gets > 0.0).then(|| self.hits as f64 / gets)
    }
}

impl Client {
    /// Every member, in the order of their ids. It needs a control URL.
    pub async fn status(&self) -> Result<Vec<MemberReport>, Error> {
        let (_, table) = self.routes.ask_peers(|_| true).await?;
        let statuses = join_all(table.members.iter().map(|member| self.status_of(member))).await;
        let members = table.members.into_iter().zip(statuses).enumerate();
        let reports = members.map(|(place, (member, status))| MemberReport {
            node_id: member.node_id,
            data_url: member.data.to_string(),
            control_url: member.control.to_string(),
            liveness: member.status,
            share: table.ring.share(|&owner| owner == place),
            status,
        });
        Ok(reports.collect())
    }

    /// Removes a stopped node from a ragfs cluster for good. It needs a control URL.
    pub async fn remove(&self, node_id: &str) -> Result<(), Error> {
        // This also shows it to be a control port: a data port would delete a key, and succeed.
        let (peer, _) = self.routes.ask_peers(|_| true).await?;
        let call = Call::new(Method::DELETE, "/members/", node_id.trim())?;
        let reply = self.routes.transport.send(&peer, &call, Instant::now() + self.timeout).await?;
        if reply.status.is_success() { Ok(()) } else { Err(reply.refusal()) }
    }

    async fn status_of(&self, member: &Member) -> Option<Result<NodeStatus, Error>> {
        let ask = async {
            let call = Call::new(Method::GET, "/status", "")?;
            let deadline = Instant::now() + self.timeout;
            self.routes.transport.send(&member.control, &call, deadline).await?.into_json()
        };
        if member.status == Liveness::Dead { None } else { Some(ask.await) }
    }
}
