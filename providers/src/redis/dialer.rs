//! Connects to Redis servers, with TLS and a login.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClientBuilder;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo,
    RedisConnectionInfo, RedisResult, TlsCertificates,
};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::redis_config::bad;
use crate::{OpenError, RedisConfig};

/// A host and a port.
pub type Address = (String, u16);

#[derive(Clone)]
pub struct Dialer {
    pub timeout: Duration,
    login: RedisConnectionInfo,
    is_tls: bool,
    skips_verify: bool,
    authorities: Option<TlsCertificates>,
}

impl Dialer {
    /// For the servers that hold the data.
    pub fn new(config: &RedisConfig, is_tls: bool) -> Result<Self, OpenError> {
        if is_tls {
            // Rustls panics if a program has two providers compiled in, and has chosen neither.
            _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        let password = password("password_env", &config.password_env, &config.password)?;
        Ok(Self {
            timeout: Duration::from_millis(config.connect_timeout_ms),
            login: login(&config.username, &password).set_db(config.db.into()),
            is_tls,
            skips_verify: config.tls_insecure_skip_verify,
            authorities: config.tls_ca_file.as_deref().map(read_authorities).transpose()?,
        })
    }

    /// The same, with the sentinels' login.
    pub fn for_sentinels(&self, config: &RedisConfig) -> Result<Self, OpenError> {
        let variable = &config.sentinel_password_env;
        let password = password("sentinel_password_env", variable, &config.sentinel_password)?;
        Ok(Self { login: login(&config.sentinel_username, &password), ..self.clone() })
    }

    /// The connection has no timeout for replies.
    pub async fn dial(&self, address: &Address) -> RedisResult<MultiplexedConnection> {
        let client = match self.authorities.clone() {
            Some(authorities) => Client::build_with_tls(self.info(address)?, authorities)?,
            None => Client::open(self.info(address)?)?,
        };
        let timeouts = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(self.timeout))
            .set_response_timeout(None);
        client.get_multiplexed_async_connection_with_config(&timeouts).await
    }

    /// A cluster client that dials each node as [`dial`](Self::dial) does.
    pub fn cluster(&self, seeds: &[Address]) -> RedisResult<ClusterClientBuilder> {
        let seeds = seeds.iter().map(|seed| self.info(seed)).collect::<RedisResult<Vec<_>>>()?;
        let builder =
            ClusterClientBuilder::new(seeds).connection_timeout(self.timeout).tcp_settings(tcp());
        Ok(match self.authorities.clone() {
            // `certs` turns verifying on, and nothing needs them when it is off.
            Some(authorities) if !self.skips_verify => builder.certs(authorities),
            _ => builder,
        })
    }

    fn info(&self, address: &Address) -> RedisResult<ConnectionInfo> {
        let (host, port) = address.clone();
        let address = if self.is_tls {
            ConnectionAddr::TcpTls { host, port, insecure: self.skips_verify, tls_params: None }
        } else {
            ConnectionAddr::Tcp(host, port)
        };
        let info = address.into_connection_info()?;
        Ok(info.set_redis_settings(self.login.clone()).set_tcp_settings(tcp()))
    }
}

/// Nagle's algorithm would hold a command back for longer than its timeout.
fn tcp() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

fn login(username: &str, password: &str) -> RedisConnectionInfo {
    let anonymous = RedisConnectionInfo::default();
    match (username, password) {
        ("", "") => anonymous,
        ("", _) => anonymous.set_password(password),
        // Even an empty password is set, or the client wouldn't log in as this user.
        _ => anonymous.set_username(username).set_password(password),
    }
}

fn password(key: &'static str, variable: &str, literal: &str) -> Result<String, OpenError> {
    if variable.is_empty() {
        return Ok(literal.into());
    }
    // The name isn't shown, since people put the password itself there.
    env::var(variable)
        .map_err(|_| bad(key, "names an environment variable that is unset or not text"))
}

fn read_authorities(path: &Path) -> Result<TlsCertificates, OpenError> {
    let fault = |why: &str| bad("tls_ca_file", format!("names {}: {why}", path.display()));
    let pem = fs::read(path).map_err(|error| fault(&error.to_string()))?;
    let mut roots = RootCertStore::empty();
    let are_sound = CertificateDer::pem_slice_iter(&pem)
        .all(|certificate| certificate.is_ok_and(|certificate| roots.add(certificate).is_ok()));
    if !are_sound || roots.is_empty() {
        return Err(fault("not a file of PEM certificates"));
    }
    Ok(TlsCertificates { client_tls: None, root_cert: Some(pem) })
}
