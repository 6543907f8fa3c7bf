//! Who may use the file port.

use std::net::IpAddr;

use hyper::header::{HOST, HeaderMap, HeaderValue, ORIGIN};
use hyper::http::uri::Authority;

use super::failure::Failure;
use crate::config::{Config, ConfigError, Token};
use crate::http::auth;

pub(crate) enum Access {
    /// Whoever has the token.
    Bearer(Token),
    /// Programs on this machine, but not the web pages that are open on it.
    Local,
}

impl Access {
    /// Refuses a port that other machines could use without a token.
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let addr = config.server.listen_files_addr;
        match config.token()? {
            Some(token) => Ok(Self::Bearer(token)),
            None if is_loopback(addr.ip()) => Ok(Self::Local),
            None => Err(config.error(
                "server.listen_files_addr",
                format!(
                    "{addr} is not loopback, so the file API needs a token; set server.token_env \
                     to the name of a variable that holds one"
                ),
            )),
        }
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Failure> {
        match self {
            Self::Bearer(token) => {
                auth::admits(Some(token), headers).then_some(()).ok_or_else(Failure::unauthorized)
            }
            // A page whose own name has been pointed at this machine still sends that name.
            Self::Local if !headers.get_all(HOST).iter().all(names_loopback) => Err(
                Failure::forbidden("with no token, Host must be localhost or a loopback address"),
            ),
            Self::Local if is_from_a_page(headers) => {
                Err(Failure::forbidden("with no token, requests from web pages are refused"))
            }
            Self::Local => Ok(()),
        }
    }
}

fn is_loopback(ip: IpAddr) -> bool {
    ip.to_canonical().is_loopback()
}

fn names_loopback(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_loopback)
    })
}

/// `Sec-Fetch-Site: none` is a URL that the user typed.
fn is_from_a_page(headers: &HeaderMap) -> bool {
    headers.contains_key(ORIGIN)
        || headers.get_all("sec-fetch-site").iter().any(|site| site != "none")
}
