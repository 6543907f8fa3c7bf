//! Asks the sentinels where the data is.
//!
//! The redis crate's sentinel client has timeouts of its own, and can't tell of a failover.

use std::collections::HashMap;

use futures_util::future::select_ok;
use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisResult, Value, cmd};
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
    /// The first answer whose primary says that it is one, with connections to the sentinel that
    /// gave it and to that primary. A sentinel that missed a failover names a replica.
    pub async fn find_primary(
        &self,
        dialer: &Dialer,
    ) -> RedisResult<(View, MultiplexedConnection, MultiplexedConnection)> {
        let tries = self.addresses.iter().map(|address| {
            Box::pin(async move {
                let (view, sentinel) = self.ask_at(address).await?;
                let mut primary = dialer.dial(&view.primary).await?;
                // A user who may not ask gets an error, and has only the sentinel's word.
                match primary.send_packed_command(&cmd("ROLE")).await? {
                    Value::Array(role)
                        if role.first() != Some(&Value::BulkString("master".into())) =>
                    {
                        Err((ErrorKind::Client, "the sentinels' primary is a replica").into())
                    }
                    _ => Ok((view, sentinel, primary)),
                }
            })
        });
        select_ok(tries).await.map(|(first, _)| first)
    }

    /// Ends when a sentinel says something else. While none answers, `view` stands.
    pub async fn until_outdated(&self, view: &View, mut sentinel: MultiplexedConnection) {
        loop {
            sleep(BEAT).await;
            match self.ask(&mut sentinel).await {
                Ok(latest) if latest != *view => return,
                Ok(_) => {}
                Err(_) => {
                    let asks = self.addresses.iter().map(|address| Box::pin(self.ask_at(address)));
                    sentinel = select_ok(asks).await.map_or(sentinel, |((_, other), _)| other);
                }
            }
        }
    }

    async fn ask_at(&self, address: &Address) -> RedisResult<(View, MultiplexedConnection)> {
        let mut sentinel = self.dialer.dial(address).await?;
        sentinel.set_response_timeout(self.dialer.timeout);
        Ok((self.ask(&mut sentinel).await?, sentinel))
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
