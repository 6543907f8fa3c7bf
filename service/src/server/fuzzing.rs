//! The RESP port with no listener and no worker threads, for a fuzzer that plays the socket.

use std::error::Error;
use std::net::{Ipv4Addr, UdpSocket};
use std::rc::Rc;

use ragfs_core::cluster::Contact;
use ragfs_host::Store;

use super::{Node, Worker};
use crate::Shell;
use crate::cluster::{Cluster, Identity};
use crate::config::{Config, Token};
use crate::engine::Engine;
use crate::resp::{self, Caller};

/// A lone node, which serves on the caller's thread.
pub struct RespPort<S: Shell>(Rc<Worker<S>>);

impl<S: Shell> RespPort<S> {
    /// Takes its directory and limits from `config`.
    pub fn new(config: &Config, store: Store, token: Option<&str>) -> Result<Self, Box<dyn Error>> {
        let (gossip, token) = (UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?, token.map(Token::new));
        let contact = Contact { data: gossip.local_addr()?, ctrl: gossip.local_addr()? };
        let identity = Identity::advance(&config.server.dir, &config.server.cluster_id)?;
        let cluster = Cluster::start(config, identity, token.as_ref(), contact, gossip)?;
        // Alone, it has its lease for good.
        cluster.stop();
        let node = Node::new(config, Engine::Native(store), cluster, token, 1);
        Ok(Self(Worker::new(node.into(), 0)?))
    }

    /// Serves one connection to its end, and returns the bytes of the budgets that are still taken.
    pub async fn serve(&self, stream: S::Stream) -> usize {
        resp::serve(&self.0, stream, &Rc::default(), Caller::Client).await;
        self.0.node.uploads.used() + self.0.node.downloads.used()
    }
}
