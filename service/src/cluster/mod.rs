//! This node's part in its cluster. A side thread does the talking, and requests read what it
//! has published. `docs/cluster.md` is the operator's view, and `ragfs_core::cluster` has the rules.

mod agent;
mod contact;
mod identity;
mod membership;
mod network;
mod peers;
mod routes;
mod wire;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use event_listener::Event;
use parking_lot::Mutex;
use ragfs_core::cluster::{Contact, Fence, NodeId, RemoveError};
use ragfs_providers::SideRuntime;
use uuid::Uuid;

use self::agent::Agent;
pub(crate) use self::identity::Identity;
pub use self::peers::Peer;
use self::routes::Routes;
pub(crate) use self::routes::{MemberReport, Route};
use crate::config::{Config, Token};
use crate::shell::{Shell, within};

/// How long a write waits for a fence that has only just gone up.
const WRITE_PATIENCE: Duration = Duration::from_secs(2);
/// A read has a safe answer at hand, so it only waits for a lease that is a round trip away.
const READ_PATIENCE: Duration = Duration::from_millis(200);

pub(crate) struct Cluster {
    pub node_id: Uuid,
    pub cluster_id: String,
    /// As advertised.
    pub ctrl_port: u16,
    board: Arc<Board>,
    agent: Arc<Mutex<Agent>>,
    runtime: SideRuntime,
}

/// Where the agent publishes.
#[derive(Default)]
struct Board {
    routes: ArcSwap<Routes>,
    changed: Event,
}

impl Board {
    fn post(&self, routes: Routes) {
        self.routes.store(Arc::new(routes));
        self.changed.notify(usize::MAX);
    }
}

impl Cluster {
    /// `contact` may have wildcards. A node with no initial peers and no members serves at once.
    pub fn start(
        config: &Config,
        identity: Identity,
        token: Option<&Token>,
        contact: Contact,
        socket: UdpSocket,
    ) -> io::Result<Self> {
        let (node_id, cluster_id) = (identity.node_id, identity.cluster_id.clone());
        let (board, ctrl_port) = (Arc::<Board>::default(), contact.ctrl.port());
        socket.set_nonblocking(true)?;
        let agent = Agent::new(config, identity, token, contact, socket.try_clone()?, &board)?;
        let agent = Arc::new(Mutex::new(agent));
        let runtime = SideRuntime::start("ragfs-cluster")?;
        network::start(runtime.handle(), &agent, socket, &config.server.initial_peers)?;
        Ok(Self { node_id, cluster_id, ctrl_port, board, agent, runtime })
    }

    /// Ask after a request has arrived. The answer is then good for all of that request.
    #[inline]
    pub fn route(&self, key: &[u8]) -> Route {
        self.board.routes.load().route(key)
    }

    /// Whether every key's route is here, to the public space. One answer serves a whole batch.
    pub fn is_standalone(&self) -> bool {
        self.board.routes.load().is_standalone()
    }

    /// The route, after a moment's wait for a fence that has only just gone up.
    pub async fn route_patiently<S: Shell>(&self, key: &[u8], is_write: bool) -> Route {
        let opened = async {
            loop {
                let changed = self.board.changed.listen();
                let routes = self.board.routes.load_full();
                // An arc that is still being taken over has nothing for a read to wait for.
                let is_worth_it = || !routes.is_stuck && (is_write || !routes.has_lease());
                match routes.route(key) {
                    Route::Fenced if is_worth_it() => changed.await,
                    route => return route,
                }
            }
        };
        let patience = if is_write { WRITE_PATIENCE } else { READ_PATIENCE };
        match self.route(key) {
            // Boxed, so that the timer doesn't weigh on every request.
            Route::Fenced => {
                Box::pin(within::<S, _>(patience, opened)).await.unwrap_or(Route::Fenced)
            }
            route => route,
        }
    }

    /// The data addresses of the ring's other members. `None` if this node is fenced.
    pub fn others(&self) -> Option<Vec<SocketAddr>> {
        let (routes, me) = (self.board.routes.load(), self.node_id.as_u128());
        let others = routes.members.iter().filter(|member| member.is_in_ring && member.id != me);
        routes.has_lease().then(|| others.map(|member| member.contact.data).collect())
    }

    /// Every member that has an address, this node too, by id.
    pub fn members(&self) -> Vec<MemberReport> {
        self.board.routes.load().members.clone()
    }

    /// Why this node has no lease, if it has none.
    pub fn fence(&self) -> Option<Fence> {
        let routes = self.board.routes.load();
        (!routes.has_lease()).then(|| routes.fence.unwrap_or(Fence::NoQuorum))
    }

    /// Removes a stopped member for good. `None` if that could not be stored.
    pub async fn remove(&self, id: NodeId) -> Option<Result<(), RemoveError>> {
        let agent = self.agent.clone();
        let remove = async move {
            // It takes a probe to learn that a node has only just stopped.
            for _ in 0..20 {
                let outcome = agent.lock().remove(id);
                if outcome != Some(Err(RemoveError::Running)) {
                    return outcome;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Some(Err(RemoveError::Running))
        };
        self.runtime.run(remove).await.flatten()
    }

    /// Call this before the control port closes, as the others then take the node for stopped.
    pub fn stop(&self) {
        self.runtime.stop();
        self.agent.lock().stop();
    }
}
