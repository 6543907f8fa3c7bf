//! Sends commands over an open connection. Nothing here has a timeout.

use futures_util::future::try_join_all;
use redis::aio::MultiplexedConnection;
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::{
    MultipleNodeRoutingInfo, ResponsePolicy, Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr,
};
use redis::{Arg, Cmd, ErrorKind, Pipeline, RedisError, RedisResult, ServerErrorKind, Value, cmd};

pub enum Connection {
    Server { primary: MultiplexedConnection, replica: Option<MultiplexedConnection> },
    Cluster { nodes: ClusterConnection, reads_replicas: bool },
}

impl Connection {
    /// Sends every command before it waits for a reply.
    pub async fn send(&self, commands: Vec<Cmd>, is_read: bool) -> RedisResult<Vec<Value>> {
        let replies = match self {
            Self::Server { primary, replica } => {
                let mut server = replica.as_ref().filter(|_| is_read).unwrap_or(primary).clone();
                let mut pipeline = Pipeline::with_capacity(commands.len());
                for command in commands {
                    pipeline.add_command(command);
                }
                server.send_packed_commands(&pipeline, 0, pipeline.len()).await?
            }
            Self::Cluster { nodes, reads_replicas } => {
                let role = match is_read && *reads_replicas {
                    true => SlotAddr::ReplicaOptional,
                    false => SlotAddr::Master,
                };
                // Each node has one connection, so commands sent together are a pipeline to it.
                let sends = commands.into_iter().map(|command| async move {
                    let routing = route(&command, role);
                    nodes.clone().route_command(command, routing).await
                });
                try_join_all(sends).await?
            }
        };
        replies.into_iter().map(Value::extract_error).collect()
    }

    /// Checks every server that commands go to.
    pub async fn ping(&self) -> RedisResult<()> {
        let outcome = match self {
            Self::Server { primary, replica } => {
                let pings = [primary]
                    .into_iter()
                    .chain(replica)
                    .cloned()
                    .map(|mut server| async move { cmd("PING").exec_async(&mut server).await });
                try_join_all(pings).await.map(drop)
            }
            Self::Cluster { nodes, reads_replicas } => {
                let used = match reads_replicas {
                    true => MultipleNodeRoutingInfo::AllNodes,
                    false => MultipleNodeRoutingInfo::AllMasters,
                };
                let routing = RoutingInfo::MultiNode((used, Some(ResponsePolicy::AllSucceeded)));
                nodes.clone().route_command(cmd("PING"), routing).await.map(drop)
            }
        };
        match outcome {
            // A user who may not ping has had an answer all the same.
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoPerm) => Ok(()),
            outcome => outcome,
        }
    }

    /// Whether a new connection may do better than this one, which gave `error`.
    pub fn is_spoilt_by(&self, error: &RedisError) -> bool {
        let is_demoted = error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly);
        match self {
            Self::Server { .. } => error.is_unrecoverable_error() || is_demoted,
            // It has retried by itself, and its other nodes may be well.
            Self::Cluster { .. } => false,
        }
    }
}

fn route(command: &Cmd, role: SlotAddr) -> RoutingInfo {
    let Some(Arg::Simple(key)) = command.args_iter().nth(1) else {
        unreachable!("every command starts with a key")
    };
    RoutingInfo::SingleNode(SingleNodeRoutingInfo::SpecificNode(Route::with_key(key, role)))
}
