//! Redis in each of its modes.

use ragfs_providers::{RedisConfig, RedisMode, RedisProvider};
use ragfs_verify::harness::{RedisServer, eventually};

pub const MODES: [RedisMode; 3] = [RedisMode::Standalone, RedisMode::Sentinel, RedisMode::Cluster];

pub struct Deployment {
    /// Those with data: the primaries, then the replica, if there is one.
    pub servers: Vec<RedisServer>,
    pub sentinel: Option<RedisServer>,
    pub config: RedisConfig,
}

impl Deployment {
    /// Every server and sentinel gets `lines` in its config.
    pub fn start(mode: RedisMode, lines: &str) -> Self {
        let lines = format!("repl-diskless-sync-delay 0\n{lines}");
        let (servers, sentinel) = match mode {
            RedisMode::Standalone => (vec![RedisServer::with_config(&lines)], None),
            RedisMode::Sentinel => watched_pair(&lines),
            RedisMode::Cluster => (cluster(&lines), None),
        };
        // A loaded machine must not time a call out.
        let config = RedisConfig {
            mode,
            endpoints: vec![sentinel.as_ref().unwrap_or(&servers[0]).url()],
            master_name: sentinel.is_some().then(|| "main".into()),
            connect_timeout_ms: 30_000,
            command_timeout_ms: 30_000,
            ..RedisConfig::default()
        };
        Self { servers, sentinel, config }
    }

    pub fn open(&self, adjust: impl FnOnce(&mut RedisConfig)) -> RedisProvider {
        let mut config = self.config.clone();
        adjust(&mut config);
        RedisProvider::open(&config).unwrap()
    }
}

/// A number in the server's `INFO`, such as `cmdstat_mget:calls=`. 0 if it isn't there.
pub fn figure(server: &RedisServer, label: &str) -> u64 {
    let info = server.command(&["INFO", "everything"]);
    let rest = info.lines().find_map(|line| line.strip_prefix(label));
    rest.map_or(0, |rest| rest.split(',').next().unwrap().parse().unwrap())
}

fn watched_pair(lines: &str) -> (Vec<RedisServer>, Option<RedisServer>) {
    let primary = RedisServer::with_config(lines);
    let port = primary.addr.port();
    let replica = RedisServer::with_config(&format!("{lines}\nreplicaof 127.0.0.1 {port}"));
    eventually("the service is ready", || replica.command(&["ROLE"]).contains("connected"));
    let sentinel =
        RedisServer::sentinel(&format!("{lines}\nsentinel monitor main 127.0.0.1 {port} 1"));
    eventually("the service is ready", || {
        let replicas = sentinel.command(&["SENTINEL", "REPLICAS", "main"]);
        replicas.contains("master-link-status\nok") && replicas.contains("flags\nslave\n")
    });
    (vec![primary, replica], Some(sentinel))
}

/// Two primaries, and a replica of the first.
fn cluster(lines: &str) -> Vec<RedisServer> {
    let lines = format!("{lines}\ncluster-enabled yes\ncluster-port {{spare_port}}");
    let nodes: Vec<_> = (0..3).map(|_| RedisServer::with_config(&lines)).collect();
    nodes[0].command(&["CLUSTER", "ADDSLOTSRANGE", "0", "8191"]);
    nodes[1].command(&["CLUSTER", "ADDSLOTSRANGE", "8192", "16383"]);
    for (at, node) in nodes.iter().enumerate() {
        let bus = node.command(&["CONFIG", "GET", "cluster-port"]);
        let (port, bus) = (node.addr.port().to_string(), bus.lines().last().unwrap());
        for other in &nodes[..at] {
            assert_eq!(other.command(&["CLUSTER", "MEET", "127.0.0.1", &port, bus]), "OK");
        }
    }
    let first = nodes[0].command(&["CLUSTER", "MYID"]);
    eventually("the service is ready", || {
        nodes[2].command(&["CLUSTER", "REPLICATE", &first]) == "OK"
    });
    eventually("the service is ready", || {
        nodes.iter().all(|node| node.command(&["CLUSTER", "INFO"]).contains("state:ok"))
    });
    nodes
}
