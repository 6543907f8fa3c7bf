//! The `redis` provider's settings, and their checks.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, de};
use url::{Host, Url};

use crate::OpenError;

const DEFAULT_PORT: u16 = 6379;
const DEFAULT_SENTINEL_PORT: u16 = 26379;
const MAX_POOL_SIZE: u64 = 65_536;
const MAX_TIMEOUT_MS: u64 = 3_600_000;
const MAX_TTL_SECONDS: u64 = u32::MAX as u64;

/// How Redis is deployed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RedisMode {
    /// One server.
    #[default]
    Standalone,
    /// A primary and its replicas, which sentinels point to.
    Sentinel,
    /// Redis Cluster.
    Cluster,
}

/// The `redis` provider's settings. An empty string is a setting left out.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RedisConfig {
    /// How Redis is deployed.
    pub mode: RedisMode,
    /// The server, the sentinels, or some of the cluster's nodes: `redis://host:port`, or `rediss://` for TLS.
    pub endpoints: Vec<String>,
    /// The ACL user.
    pub username: String,
    /// Its password.
    #[serde(deserialize_with = "secret")]
    pub password: String,
    /// The environment variable that has the password. It takes the place of `password`.
    pub password_env: String,
    /// The database's number, which is 0 in a cluster.
    pub db: u32,
    /// The most calls in flight. A batch counts as one.
    pub pool_size: usize,
    /// The time to connect to a server and log in.
    pub connect_timeout_ms: u64,
    /// The time for a reply, from when the command is sent. Large transfers get more.
    pub command_timeout_ms: u64,
    /// Starts every key, with a colon after it.
    pub key_prefix: String,
    /// How long an object lives, or 0 for no limit. One of long retention gets eight times this.
    pub default_ttl_seconds: u64,
    /// Whether replicas answer gets. They may lag.
    pub read_from_replica: bool,
    /// Accepts any certificate.
    pub tls_insecure_skip_verify: bool,
    /// A PEM file of the authorities to trust in place of the system's.
    pub tls_ca_file: Option<PathBuf>,
    /// The name under which the sentinels know the primary.
    pub master_name: Option<String>,
    /// The ACL user on the sentinels.
    pub sentinel_username: String,
    /// Its password.
    #[serde(deserialize_with = "secret")]
    pub sentinel_password: String,
    /// The environment variable that has that password. It takes the place of `sentinel_password`.
    pub sentinel_password_env: String,
}

/// One of `endpoints`, taken apart.
#[derive(Debug)]
#[cfg_attr(not(feature = "redis"), expect(dead_code))]
pub(crate) struct Endpoint {
    pub host: String,
    pub port: u16,
    pub is_tls: bool,
}

impl Default for RedisConfig {
    fn default() -> Self {
        Self {
            mode: RedisMode::Standalone,
            endpoints: vec![format!("redis://127.0.0.1:{DEFAULT_PORT}")],
            username: String::new(),
            password: String::new(),
            password_env: String::new(),
            db: 0,
            pool_size: 32,
            connect_timeout_ms: 1000,
            command_timeout_ms: 20,
            key_prefix: "ragfs-cache".into(),
            default_ttl_seconds: 3600,
            read_from_replica: false,
            tls_insecure_skip_verify: false,
            tls_ca_file: None,
            master_name: None,
            sentinel_username: String::new(),
            sentinel_password: String::new(),
            sentinel_password_env: String::new(),
        }
    }
}

impl RedisConfig {
    /// Checks the settings against each other. It reads no file and no environment variable.
    pub fn validate(&self) -> Result<(), OpenError> {
        for (key, value, range) in [
            ("pool_size", self.pool_size as u64, 1..=MAX_POOL_SIZE),
            ("connect_timeout_ms", self.connect_timeout_ms, 1..=MAX_TIMEOUT_MS),
            ("command_timeout_ms", self.command_timeout_ms, 1..=MAX_TIMEOUT_MS),
            ("default_ttl_seconds", self.default_ttl_seconds, 0..=MAX_TTL_SECONDS),
        ] {
            if !range.contains(&value) {
                let (min, max) = range.into_inner();
                return Err(bad(key, format!("is {value}, and must be from {min} to {max}")));
            }
        }
        let endpoints = self.parsed_endpoints()?;
        let is_tls = endpoints.iter().any(|endpoint| endpoint.is_tls);
        let is_plain = endpoints.iter().any(|endpoint| !endpoint.is_tls);
        let is_standalone = self.mode == RedisMode::Standalone;
        let is_sentinel = self.mode == RedisMode::Sentinel;
        let has_master_name = self.master_name.as_ref().is_some_and(|name| !name.is_empty());
        let faults = [
            (endpoints.is_empty(), "endpoints", "is empty"),
            (is_tls && is_plain, "endpoints", "mixes redis:// and rediss://"),
            (
                is_standalone && endpoints.len() > 1,
                "endpoints",
                "must have one entry in standalone mode",
            ),
            (
                is_standalone && self.read_from_replica,
                "read_from_replica",
                "must be false in standalone mode",
            ),
            (self.mode == RedisMode::Cluster && self.db != 0, "db", "must be 0 in cluster mode"),
            (is_sentinel && !has_master_name, "master_name", "is required in sentinel mode"),
            (!is_sentinel && has_master_name, "master_name", "needs `mode` to be sentinel"),
            (is_plain && self.tls_ca_file.is_some(), "tls_ca_file", "needs rediss:// endpoints"),
            (
                is_plain && self.tls_insecure_skip_verify,
                "tls_insecure_skip_verify",
                "needs rediss:// endpoints",
            ),
        ];
        match faults.into_iter().find(|(is_fault, ..)| *is_fault) {
            Some((_, key, problem)) => Err(bad(key, problem)),
            None => Ok(()),
        }
    }

    pub(crate) fn parsed_endpoints(&self) -> Result<Vec<Endpoint>, OpenError> {
        let port = match self.mode {
            RedisMode::Sentinel => DEFAULT_SENTINEL_PORT,
            RedisMode::Standalone | RedisMode::Cluster => DEFAULT_PORT,
        };
        // An entry is named by its place, since its text may hold a password.
        let parse = |(text, place): (&String, usize)| {
            Endpoint::parse(text, port)
                .map_err(|fault| bad("endpoints", format!("is wrong in entry {place}: {fault}")))
        };
        self.endpoints.iter().zip(1..).map(parse).collect()
    }
}

impl Endpoint {
    fn parse(text: &str, default_port: u16) -> Result<Self, &'static str> {
        const FORM: &str = "write redis://host:port or rediss://host:port";
        let url = Url::parse(text).map_err(|_| FORM)?;
        let host = match (url.scheme(), url.host()) {
            ("redis" | "rediss", Some(Host::Ipv6(address))) => address.to_string(),
            ("redis" | "rediss", Some(host)) => host.to_string(),
            _ => return Err(FORM),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err("credentials belong in `username` and `password_env`");
        }
        if !matches!(url.path(), "" | "/") || url.query().or(url.fragment()).is_some() {
            return Err("nothing may follow the port, and a database's number belongs in `db`");
        }
        let port = url.port().unwrap_or(default_port);
        Ok(Self { host, port, is_tls: url.scheme() == "rediss" })
    }
}

/// Shows where the objects are, and nothing that may hold a password.
impl fmt::Debug for RedisConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisConfig")
            .field("mode", &self.mode)
            .field("endpoints", &self.parsed_endpoints())
            .field("db", &self.db)
            .field("key_prefix", &self.key_prefix)
            .finish_non_exhaustive()
    }
}

pub(crate) fn bad(key: &'static str, problem: impl Into<String>) -> OpenError {
    OpenError::RedisSetting { key, problem: problem.into() }
}

/// Serde's own message would quote a password that was written as a number.
fn secret<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    String::deserialize(deserializer).map_err(|_| de::Error::custom("a password must be a string"))
}
