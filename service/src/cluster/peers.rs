//! The initial peers, as the config names them.

use std::fmt;
use std::net::SocketAddr;

use hyper::Uri;

/// A node's control port, by host name or address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer(String);

impl Peer {
    /// Reads `http://host:port`, or just `host:port`.
    pub(crate) fn parse(url: &str) -> Option<Self> {
        let url: Uri = url.trim().parse().ok()?;
        let is_plain = url.scheme_str().is_none_or(|scheme| scheme.eq_ignore_ascii_case("http"))
            && matches!(url.path(), "" | "/");
        let authority = url.authority().filter(|_| is_plain)?;
        let port = match authority.port_u16() {
            None if url.scheme().is_some() && authority.as_str() == authority.host() => 80,
            port => port.filter(|&port| port != 0)?,
        };
        (!authority.host().is_empty()).then(|| Self(format!("{}:{port}", authority.host())))
    }

    /// Its addresses, in an order that all nodes agree on.
    pub(super) async fn resolve(&self) -> std::io::Result<Vec<SocketAddr>> {
        let mut addresses = Vec::from_iter(tokio::net::lookup_host(&self.0).await?);
        addresses.sort();
        Ok(addresses)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_is_a_host_and_a_port() {
        for (url, expected) in [
            ("http://127.0.0.1:7655", Some("127.0.0.1:7655")),
            (" HTTP://node-0.cache:7655/ ", Some("node-0.cache:7655")),
            ("[::1]:7655", Some("[::1]:7655")),
            ("http://node", Some("node:80")),
            ("node", None),
            ("https://node:7655", None),
            ("http://node:99999", None),
            ("http://node:7655/gossip", None),
            ("", None),
        ] {
            assert_eq!(Peer::parse(url).map(|peer| peer.0).as_deref(), expected, "{url}");
        }
    }
}
