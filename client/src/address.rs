//! Where a port is.

use std::fmt;

use hyper::Uri;
use hyper::header::HeaderValue;
use serde::{Deserialize, Deserializer, de};

/// `host:port` in lower case, kept as the `Host` header that each request needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address(HeaderValue);

impl Address {
    /// Reads `http://host:port`, with nothing after it.
    pub fn parse(url: &str) -> Option<Self> {
        let uri: Uri = url.trim().parse().ok()?;
        Self::of(&uri).filter(|_| uri.path() == "/" && !url.contains(['?', '#']))
    }

    /// The host and port of a plain HTTP URL that has no login.
    pub fn of(uri: &Uri) -> Option<Self> {
        let authority = uri.authority().filter(|_| uri.scheme_str() == Some("http"))?;
        let host = authority.host();
        if host.is_empty() || authority.as_str().contains('@') {
            return None;
        }
        Self::new(host, if authority.as_str() == host { 80 } else { authority.port_u16()? })
    }

    /// Another port of the same host.
    pub fn with_port(&self, port: u16) -> Option<Self> {
        Self::new(self.as_str().rsplit_once(':')?.0, port)
    }

    pub fn as_str(&self) -> &str {
        self.0.to_str().expect("a URL's host is ASCII")
    }

    pub fn to_header(&self) -> HeaderValue {
        self.0.clone()
    }

    fn new(host: &str, port: u16) -> Option<Self> {
        format!("{}:{port}", host.to_ascii_lowercase()).try_into().ok().map(Self)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}", self.as_str())
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("a URL is not like http://host:port"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_url_is_one_address() {
        for (url, expected) in [
            (" HTTP://Cache.Test:7654/\r\n", "cache.test:7654"),
            ("http://cache.test", "cache.test:80"),
            ("http://[::1]:7654", "[::1]:7654"),
        ] {
            assert_eq!(Address::parse(url).unwrap().as_str(), expected);
        }
    }

    #[test]
    fn anything_but_a_host_and_a_port_is_refused() {
        let tails =
            ["", ":1", "h:99999", "h:x", "me:hush@h:1", "h:1/path", "h:1?q", "h:1#f", "ü:1"];
        let urls = tails.map(|tail| format!("http://{tail}"));
        for url in urls.iter().map(String::as_str).chain(["", "h:1", "https://h:1"]) {
            assert_eq!(Address::parse(url), None, "{url}");
        }
    }
}
