//! Finds a running server, and its token.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use hyper::Uri;

use super::output::Stop;
use super::sources::find_toml;
use crate::config::{Config, Token};

pub(super) const WRONG_TOKEN: &str = "the token is missing or wrong; put it in the variable that \
                                      server.token_env names, or in RAGFS_TOKEN";

/// One of a server's ports, and where its address may be written.
pub(super) struct Port {
    variable: &'static str,
    key: &'static str,
    addr: fn(&Config) -> SocketAddr,
    usual_number: u16,
}

pub(super) const FILES: Port = Port {
    variable: "RAGFS_URL",
    key: "server.listen_files_addr",
    addr: |config| config.server.listen_files_addr,
    usual_number: 7650,
};
pub(super) const DATA: Port = Port {
    variable: "RAGFS_DATA_URL",
    key: "server.listen_data_addr",
    addr: |config| config.server.listen_data_addr,
    usual_number: 7654,
};
pub(super) const CONTROL: Port = Port {
    variable: "RAGFS_CTRL_URL",
    key: "server.listen_ctrl_addr",
    addr: |config| config.server.listen_ctrl_addr,
    usual_number: 7655,
};

pub(super) struct Remote {
    /// With no final `/`.
    pub url: String,
    pub token: Option<Token>,
}

impl Port {
    /// By `url`, or else the port's variable, or else the config.
    pub fn find(&self, url: Option<&str>, config_file: Option<&Path>) -> Result<Remote, Stop> {
        let file = find_toml(config_file);
        let config = Config::load(file.as_deref(), std::env::vars_os()).map_err(Stop::failed)?;
        let from_env = std::env::var_os(self.variable).filter(|url| !url.is_empty());
        let url = match url.or(from_env.as_ref().map(|url| url.to_str().unwrap_or_default())) {
            Some(url) => self.check_url(url.trim())?,
            None => self.configured_url(&config)?,
        };
        let token = config.token().ok().flatten().or_else(|| Token::from_env("RAGFS_TOKEN").ok());
        Ok(Remote { url, token })
    }

    /// A bad one isn't shown, as it may hold a password.
    fn check_url(&self, url: &str) -> Result<String, Stop> {
        let Self { variable, usual_number, .. } = self;
        let is_plain =
            |uri: Uri| uri.scheme_str() == Some("http") && !url.contains(['@', '?', '#']);
        match url.parse().is_ok_and(is_plain) {
            true => Ok(url.trim_end_matches('/').into()),
            false => Err(Stop::failed(format_args!(
                "--url or {variable} must be like http://127.0.0.1:{usual_number}"
            ))),
        }
    }

    fn configured_url(&self, config: &Config) -> Result<String, Stop> {
        let mut addr = (self.addr)(config);
        if addr.port() == 0 {
            let message = "port 0 doesn't say where the server is; give --url";
            return Err(Stop::failed(config.error(self.key, message)));
        }
        if addr.ip().is_unspecified() {
            addr.set_ip(match addr {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        Ok(format!("http://{addr}"))
    }
}
