//! The server's settings: Percas's TOML format, overridden by environment variables.
//!
//! `docs/configuration.md` lists every key.

mod engine;
mod env;
mod error;
mod file;
mod keys;
mod load;
mod telemetry;
#[cfg(test)]
mod tests;
mod token;
mod value;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::MIB;

pub use engine::{DiskThrottle, EngineName};
pub use error::ConfigError;
use error::Origin;
pub use telemetry::Telemetry;
pub(crate) use token::Token;

pub use crate::cluster::Peer;

/// All settings, with defaults filled in. Read them with [`Config::load`].
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The `[server]` section.
    pub server: Server,
    /// The `[storage]` section.
    pub storage: Storage,
    /// The `[telemetry]` section.
    pub telemetry: Telemetry,
    /// Where each key or section was set, by dotted name.
    origins: BTreeMap<&'static str, Origin>,
}

impl Config {
    /// The store's directory: `storage.data_dir`, or else `data` under `server.dir`.
    pub fn data_dir(&self) -> PathBuf {
        let explicit = self.storage.data_dir.clone();
        explicit.unwrap_or_else(|| self.server.dir.join("data"))
    }

    /// An error about a dotted key, such as `storage.disk_capacity`, that says where it was set.
    pub fn error(&self, key: &str, message: impl Display) -> ConfigError {
        match self.origins.get(key) {
            Some(origin) => ConfigError::new(origin, format!("{key}: {message}")),
            None => ConfigError::new(format!("{key} (left at its default)"), message),
        }
    }
}

/// The node's addresses, identity and limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// The node's own directory.
    pub dir: PathBuf,
    /// Where the cache API listens. Port 0 takes any free port.
    pub listen_data_addr: SocketAddr,
    /// Where the control API listens. Port 0 takes any free port.
    pub listen_ctrl_addr: SocketAddr,
    /// Where the file API listens, if there is a backend. Port 0 takes any free port.
    pub listen_files_addr: SocketAddr,
    /// Where Redis clients are served, if at all. Port 0 takes any free port.
    pub listen_resp_addr: Option<SocketAddr>,
    /// The name of the environment variable that holds the token of every port.
    pub token_env: Option<String>,
    /// The data address to give clients, if not the bound one.
    pub advertise_data_addr: Option<SocketAddr>,
    /// The control address to give clients, if not the bound one.
    pub advertise_ctrl_addr: Option<SocketAddr>,
    /// Nodes to join by. With none, a new node serves alone until others join it.
    pub initial_peers: Vec<Peer>,
    /// The name of the cluster.
    pub cluster_id: String,
    /// How many threads serve requests. `None` means one for each usable core.
    pub threads: Option<NonZeroUsize>,
    /// The `[server.request_limits]` section.
    pub request_limits: RequestLimits,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            dir: ".ragfs".into(),
            listen_data_addr: (Ipv4Addr::LOCALHOST, 7654).into(),
            listen_ctrl_addr: (Ipv4Addr::LOCALHOST, 7655).into(),
            listen_files_addr: (Ipv4Addr::LOCALHOST, 7650).into(),
            listen_resp_addr: None,
            token_env: None,
            advertise_data_addr: None,
            advertise_ctrl_addr: None,
            initial_peers: Vec::new(),
            cluster_id: "percas-cluster".into(),
            threads: None,
            request_limits: RequestLimits::default(),
        }
    }
}

/// Budgets that all threads share. Each is above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestLimits {
    /// The largest body of one request.
    pub max_body_bytes: usize,
    /// The total of all bodies being uploaded. At least `max_body_bytes`.
    pub max_inflight_body_bytes: usize,
    /// How many cache requests may be in progress.
    pub max_concurrent_requests: usize,
    /// How many connections may be open.
    pub max_connections: usize,
    /// How long an upload may take, in milliseconds.
    pub body_timeout_ms: u64,
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self {
            max_body_bytes: 16 * MIB as usize,
            max_inflight_body_bytes: 64 * MIB as usize,
            max_concurrent_requests: 1024,
            max_connections: 8192,
            body_timeout_ms: 10_000,
        }
    }
}

/// The store's budgets in bytes. The store, not this module, checks that they fit together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Storage {
    /// What holds the keys.
    pub engine: EngineName,
    /// The most that the store's files may take.
    pub disk_capacity: u64,
    /// The most memory the store may take. `None` leaves the choice to the store.
    pub memory_capacity: Option<u64>,
    /// The `[storage.cache2]` section.
    pub cache2: Cache2,
    /// `[storage.foyer.disk_throttle]`, or its older name.
    pub disk_throttle: Option<DiskThrottle>,
    /// Private because its default depends on `server.dir`: see [`Config::data_dir`].
    data_dir: Option<PathBuf>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            engine: EngineName::default(),
            disk_capacity: 512 * MIB,
            memory_capacity: None,
            cache2: Cache2::default(),
            disk_throttle: None,
            data_dir: None,
        }
    }
}

/// The engine's tuning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache2 {
    /// The largest record.
    pub region_size: u64,
    /// The number of logs. Above zero.
    pub append_shards: usize,
    /// The bytes in the RAM tier. Zero turns it off, and `None` leaves it to the store.
    pub l1_capacity: Option<u64>,
}

impl Default for Cache2 {
    fn default() -> Self {
        Self { region_size: 32 * MIB, append_shards: 4, l1_capacity: None }
    }
}
