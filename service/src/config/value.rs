//! Turns one value from the file or the environment into the type its key needs.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use hyper::Uri;
use jiff::SignedDuration;
use ragfs_fs::config::input::{excerpt, parse_size};
use tracing_subscriber::EnvFilter;

use super::{EngineName, Peer};

const MAX_THREADS: usize = 1024;

/// A value and how it was written. An environment variable has no type, so it fills in
/// every reading that its text allows.
pub(super) struct Value {
    pub written: String,
    pub text: Option<String>,
    pub integer: Option<u64>,
    pub list: Option<Vec<String>>,
}

impl Value {
    fn expected(&self, what: &str) -> String {
        format!("expected {what}, found {}", excerpt(&self.written))
    }

    fn parse_text<T>(&self, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, String> {
        let parsed = self.text.as_deref().and_then(parse);
        parsed.ok_or_else(|| self.expected(what))
    }

    pub fn string(&self, example: &str) -> Result<String, String> {
        let what = format!("a string such as {example:?}");
        self.parse_text(&what, |text| Some(text.to_owned()))
    }

    /// Doesn't quote a bad one, which may hold a password.
    pub fn endpoint(&self) -> Result<Uri, String> {
        let url = self.text.as_deref().and_then(|text| text.trim().parse::<Uri>().ok());
        let is_plain = |url: &Uri| {
            let Some((host, authority)) = url.host().zip(url.authority()) else { return false };
            let bare = url.port().map_or(host.to_owned(), |port| format!("{host}:{port}"));
            url.scheme_str() == Some("http") && !host.is_empty() && *authority == bare
        };
        let expected = r#"expected a URL such as "http://127.0.0.1:4317", with no TLS or login"#;
        url.filter(is_plain).ok_or_else(|| expected.into())
    }

    pub fn path(&self) -> Result<PathBuf, String> {
        self.parse_text(r#"a path such as "/var/lib/ragfs""#, |text| {
            (!text.is_empty()).then(|| text.into())
        })
    }

    pub fn address(&self) -> Result<SocketAddr, String> {
        let what = r#"an IP address and port such as "127.0.0.1:7654" (no host names)"#;
        self.parse_text(what, |text| text.trim().parse().ok())
    }

    /// Doesn't quote a bad one, which may be the secret itself.
    pub fn variable_name(&self) -> Result<String, String> {
        let is_name = |text: &String| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let expected = r#"expected the name of an environment variable, such as "RAGFS_TOKEN""#;
        self.text.clone().filter(is_name).ok_or_else(|| expected.into())
    }

    pub fn peers(&self) -> Result<Vec<Peer>, String> {
        let peers =
            self.list.as_ref().and_then(|urls| urls.iter().map(|url| Peer::parse(url)).collect());
        peers
            .ok_or_else(|| self.expected(r#"a list of URLs such as ["http://node-0:7655"], or []"#))
    }

    pub fn filter(&self) -> Result<String, String> {
        let what = r#"a RUST_LOG filter such as "info" or "warn,ragfs=debug""#;
        self.parse_text(what, |text| EnvFilter::try_new(text).ok().map(|_| text.to_owned()))
    }

    pub fn interval(&self) -> Result<Duration, String> {
        self.parse_text(r#"a duration such as "30s" or "PT30S""#, |text| {
            text.trim().parse().ok().filter(SignedDuration::is_positive)?.try_into().ok()
        })
    }

    pub fn engine(&self) -> Result<EngineName, String> {
        match self.text.as_deref() {
            Some("cache2") => Ok(EngineName::Cache2),
            #[cfg(feature = "foyer")]
            Some("foyer") => Ok(EngineName::Foyer),
            #[cfg(not(feature = "foyer"))]
            Some("foyer") => {
                Err(r#"this build has no foyer; build with `--features foyer`, or set "cache2""#
                    .into())
            }
            _ => Err(self.expected(r#""cache2" or "foyer""#)),
        }
    }

    pub fn counts_by_size(&self) -> Result<bool, String> {
        self.parse_text(r#""per_io" or "per_io_size""#, |text| match text {
            "per_io" => Some(false),
            "per_io_size" => Some(true),
            _ => None,
        })
    }

    pub fn positive<T: TryFrom<u64>>(&self) -> Result<T, String> {
        above_zero(self.integer).ok_or_else(|| self.expected("an integer above 0, such as 64"))
    }

    pub fn threads(&self) -> Result<NonZeroUsize, String> {
        above_zero(self.integer)
            .filter(|&threads| threads <= MAX_THREADS)
            .and_then(NonZeroUsize::new)
            .ok_or_else(|| self.expected(&format!("an integer from 1 to {MAX_THREADS}, such as 4")))
    }

    pub fn size(&self) -> Result<u64, String> {
        self.bytes().ok_or_else(|| self.expected(r#"a size such as "512 MiB" or 536870912"#))
    }

    pub fn positive_size(&self) -> Result<usize, String> {
        above_zero(self.bytes())
            .ok_or_else(|| self.expected(r#"a size above 0, such as "16 MiB" or 16777216"#))
    }

    fn bytes(&self) -> Option<u64> {
        self.integer.or_else(|| parse_size(self.text.as_deref()?))
    }
}

fn above_zero<T: TryFrom<u64>>(number: Option<u64>) -> Option<T> {
    number.filter(|&number| number > 0)?.try_into().ok()
}
