//! Real nodes on loopback that form one cluster.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

use super::{Client, Response, Server, Shell, Site, eventually};

/// A cluster's nodes, by number. Each keeps its directory and addresses when it restarts.
pub struct Cluster {
    /// Each node's directory.
    pub sites: Vec<Site>,
    /// Variables for every node that starts from now on.
    pub env: Vec<(String, String)>,
    nodes: Vec<Option<Server>>,
    shell: Shell,
    config: String,
    /// The cluster has this loopback address to itself, so nothing takes a stopped node's ports.
    ip: Ipv4Addr,
}

impl Cluster {
    /// `count` nodes with that config, which all serve.
    pub fn start(shell: Shell, count: usize, config: &str) -> Self {
        let mut cluster = Self::new(shell, config);
        (0..count).for_each(|node| cluster.start_node(node));
        cluster.wait_for_ring(count);
        cluster
    }

    /// No node yet. Node 0 will be the initial peer.
    pub fn new(shell: Shell, config: &str) -> Self {
        static CLUSTERS: AtomicU32 = AtomicU32::new(0);
        let number = (std::process::id() % 60_000 + 256) << 8;
        let number = number | (CLUSTERS.fetch_add(1, Ordering::Relaxed) % 250 + 1);
        let ip = Ipv4Addr::from_bits(127 << 24 | number);
        let peers = format!("http://{ip}:27655");
        let env = vec![("RAGFS_CONFIG_SERVER_INITIAL_PEERS".into(), peers)];
        Self { sites: Vec::new(), env, nodes: Vec::new(), shell, config: config.into(), ip }
    }

    /// A node's data address.
    pub fn data(&self, node: usize) -> SocketAddr {
        (self.ip, 27654 + 2 * node as u16).into()
    }

    /// A node's control address.
    pub fn ctrl(&self, node: usize) -> SocketAddr {
        (self.ip, 27655 + 2 * node as u16).into()
    }

    /// The command that starts a node, new or not.
    pub fn command(&mut self, node: usize) -> Command {
        while self.sites.len() <= node {
            self.sites.push(Site::new(self.shell, &self.config));
            self.nodes.push(None);
        }
        let mut command = self.sites[node].command();
        command.env("RAGFS_CONFIG_SERVER_LISTEN_DATA_ADDR", self.data(node).to_string());
        command.env("RAGFS_CONFIG_SERVER_LISTEN_CTRL_ADDR", self.ctrl(node).to_string());
        command.envs(self.env.iter().cloned());
        command
    }

    /// Starts a node, and waits until it listens. It may still be fenced.
    pub fn start_node(&mut self, node: usize) {
        let server = Server::start(&mut self.command(node));
        self.nodes[node] = Some(server.unwrap_or_else(|log| panic!("the node failed:\n{log}")));
    }

    /// A running node.
    pub fn node(&self, node: usize) -> &Server {
        self.nodes[node].as_ref().expect("the node is running")
    }

    /// The numbers of the running nodes.
    pub fn running(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].is_some()).collect()
    }

    /// `kill -9`
    pub fn kill(&mut self, node: usize) {
        self.nodes[node] = None;
    }

    /// SIGTERM, with a clean exit.
    pub fn stop(&mut self, node: usize) {
        self.nodes[node].take().expect("the node is running").stop();
    }

    /// A page of a node's control port.
    pub fn json(&self, node: usize, path: &str) -> Value {
        let response = Client::connect(self.ctrl(node)).request("GET", path, &[]);
        serde_json::from_slice(&response.body).expect("the page is JSON")
    }

    /// A node's id.
    pub fn id(&self, node: usize) -> String {
        self.json(node, "/status")["node_id"].as_str().expect("it is text").into()
    }

    /// What a node lists in `/members`.
    pub fn members(&self, node: usize) -> Vec<Value> {
        self.json(node, "/members")["members"].as_array().expect("it is a list").clone()
    }

    /// Waits until each running node serves, under a ring of `size` members.
    pub fn wait_for_ring(&self, size: usize) {
        self.wait_for_ring_at(&self.running(), size);
    }

    /// The same for just these nodes.
    pub fn wait_for_ring_at(&self, nodes: &[usize], size: usize) {
        let in_ring = |member: &&Value| member["vnodes"] != Value::Array(Vec::new());
        for &node in nodes {
            eventually(&format!("node {node} serves in a ring of {size}"), || {
                self.members(node).iter().filter(in_ring).count() == size
                    && self.json(node, "/status")["fenced"].is_null()
            });
        }
        // A node takes over its arcs a round trip after it has heard of them.
        for &node in nodes {
            let mut client = Client::connect(self.data(node));
            let mut is_taken = |n| client.request("DELETE", &format!("/~{n}"), &[]).status != 503;
            eventually(&format!("node {node} has taken over"), || (0..40).all(&mut is_taken));
        }
    }

    /// A request through a node, with redirects followed.
    pub fn request(&self, node: usize, method: &str, target: &str, body: &[u8]) -> Response {
        Client::follow(self.data(node), method, target, body).expect("the nodes answer")
    }

    /// The key's value, through a node.
    pub fn get(&self, node: usize, key: &str) -> Option<Vec<u8>> {
        let response = self.request(node, "GET", &format!("/{key}"), &[]);
        assert!(matches!(response.status, 200 | 404), "GET {key}: {}", response.text());
        (response.status == 200).then_some(response.body)
    }

    /// A put through a node, which must succeed.
    pub fn put(&self, node: usize, key: &str, value: impl AsRef<[u8]>) {
        let response = self.request(node, "PUT", &format!("/{key}"), value.as_ref());
        assert_eq!(response.status, 201, "PUT {key}: {}", response.text());
    }

    /// The node that `asked` takes for the key's owner.
    pub fn owner(&self, asked: usize, key: &str) -> usize {
        let response = Client::connect(self.data(asked)).request("GET", &format!("/{key}"), &[]);
        response.redirect().map_or(asked, |(owner, _)| usize::from(owner.port() - 27654) / 2)
    }

    /// A key that `owner` has.
    pub fn key_of(&self, owner: usize) -> String {
        let mut keys = (0..10_000).map(|n| format!("key-{n}"));
        keys.find(|key| self.owner(owner, key) == owner).expect("it is in the ring")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for node in self.running() {
                eprintln!("== node {node}\n{}", self.node(node).log());
            }
        }
    }
}
