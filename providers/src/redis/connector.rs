//! Finds Redis, in the way that its mode asks for.

use std::future::pending;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, select_ok};
use redis::RedisResult;
use redis::cluster_read_routing::RandomReplicaStrategy;

use super::connection::Connection;
use super::dialer::{Address, Dialer};
use super::sentinels::Sentinels;
use crate::{OpenError, RedisConfig, RedisMode};

/// Enough for a redirect and a reconnect. The client's own waits are seconds, too long for a cache.
const CLUSTER_RETRIES: u32 = 5;
const CLUSTER_RETRY_WAIT_MS: (u64, u64) = (2, 20);

pub struct Connector {
    dialer: Dialer,
    target: Target,
}

enum Target {
    Server(Address),
    Sentinels(Box<Sentinels>),
    Cluster { seeds: Vec<Address>, reads_replicas: bool },
}

impl Connector {
    /// The config must be valid.
    pub fn new(config: &RedisConfig) -> Result<Self, OpenError> {
        let endpoints = config.parsed_endpoints()?;
        let dialer = Dialer::new(config, endpoints[0].is_tls)?;
        let mut addresses: Vec<_> = endpoints.into_iter().map(|at| (at.host, at.port)).collect();
        let target = match config.mode {
            RedisMode::Standalone => Target::Server(addresses.remove(0)),
            RedisMode::Sentinel => Target::Sentinels(Box::new(Sentinels {
                dialer: dialer.for_sentinels(config)?,
                addresses,
                master_name: config.master_name.clone().unwrap_or_default(),
                wants_replicas: config.read_from_replica,
            })),
            RedisMode::Cluster => {
                Target::Cluster { seeds: addresses, reads_replicas: config.read_from_replica }
            }
        };
        Ok(Self { dialer, target })
    }

    /// A connection, and a future that ends when the data has moved away from it.
    pub async fn connect(&self) -> RedisResult<(Connection, BoxFuture<'_, ()>)> {
        match &self.target {
            Target::Server(address) => {
                let primary = self.dialer.dial(address).await?;
                Ok((Connection::Server { primary, replica: None }, pending().boxed()))
            }
            Target::Sentinels(sentinels) => {
                let (view, sentinel, primary) = sentinels.find_primary(&self.dialer).await?;
                let replica = match &view.replicas[..] {
                    [] => None,
                    replicas => {
                        let dials = replicas.iter().map(|at| self.dialer.dial(at).boxed());
                        select_ok(dials).await.ok().map(|(first, _)| first)
                    }
                };
                let moved = async move { sentinels.until_outdated(&view, sentinel).await };
                Ok((Connection::Server { primary, replica }, moved.boxed()))
            }
            Target::Cluster { seeds, reads_replicas } => {
                let mut builder = (self.dialer.cluster(seeds)?)
                    .retries(CLUSTER_RETRIES)
                    .min_retry_wait(CLUSTER_RETRY_WAIT_MS.0)
                    .max_retry_wait(CLUSTER_RETRY_WAIT_MS.1);
                if *reads_replicas {
                    builder = builder.read_routing_strategy(RandomReplicaStrategy);
                }
                let nodes = builder.build()?.get_async_connection().await?;
                let connection = Connection::Cluster { nodes, reads_replicas: *reads_replicas };
                Ok((connection, pending().boxed()))
            }
        }
    }
}
