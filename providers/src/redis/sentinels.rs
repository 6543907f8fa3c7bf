//! Asks the sentinels where the data is.
//!
//! The redis crate's sentinel client has timeouts of its own, and can't tell of a failover.

use std::collections::HashMap;

use futures_util::future::select_ok;
use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisResult, cmd};
use tokio::time::sleep;

use super::dialer::{Address, Dialer};
use super::link::BEAT;

pub struct Sentinels {
    pub dialer: Dialer,
    pub addresses: Vec<Address>,
    pub master_name: String,
    pub wants_replicas: bool,
}

/// What a sentinel says.
#[derive(PartialEq)]
pub struct View {
    pub primary: Address,
    /// Those that are well and in step, if they are wanted.
    pub replicas: Vec<Address>,
}

impl Sentinels {
    /// The first answer, and the sentinel that gave it.
    pub async fn ask_all(&self) -> RedisResult<(View, MultiplexedConnection)> {
        let asks = self.addresses.iter().map(|address| {
            Box::pin(async move {
                let mut sentinel = self.dialer.dial(address).await?;
                sentinel.set_response_timeout(self.dialer.timeout);
                Ok((self.ask(&mut sentinel).await?, sentinel))
            })
        });
        select_ok(asks).await.map(|(first, _)| first)
    }

    /// Ends when a sentinel says something else. While none answers, `view` stands.
    pub async fn until_outdated(&self, view: &View, mut sentinel: MultiplexedConnection) {
        loop {
            sleep(BEAT).await;
            match self.ask(&mut sentinel).await {
                Ok(latest) if latest != *view => return,
                Ok(_) => {}
                Err(_) => sentinel = self.ask_all().await.map_or(sentinel, |(_, other)| other),
            }
        }
    }

    async fn ask(&self, sentinel: &mut MultiplexedConnection) -> RedisResult<View> {
        let about = |subject| cmd("SENTINEL").arg(subject).arg(&self.master_name).take();
        let primary: Option<Address> =
            about("GET-MASTER-ADDR-BY-NAME").query_async(sentinel).await?;
        let primary = primary.ok_or((
            ErrorKind::MasterNameNotFoundBySentinel,
            "the sentinels know no primary by that `master_name`",
        ))?;
        let mut replicas = Vec::new();
        if self.wants_replicas {
            let all: Vec<HashMap<String, String>> = about("REPLICAS").query_async(sentinel).await?;
            replicas.extend(all.iter().filter_map(address_if_well));
            replicas.sort();
        }
        Ok(View { primary, replicas })
    }
}

fn address_if_well(replica: &HashMap<String, String>) -> Option<Address> {
    let is_well = replica.get("flags")? == "slave" && replica.get("master-link-status")? == "ok";
    is_well.then_some((replica.get("ip")?.clone(), replica.get("port")?.parse().ok()?))
}
