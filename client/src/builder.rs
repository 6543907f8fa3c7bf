//! A client's settings, and their checks.

use std::time::Duration;

use hyper::header::HeaderValue;

use crate::address::Address;
use crate::routes::Routes;
use crate::transport::Transport;
use crate::{Client, Error};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

/// Makes a [`Client`]. It has no `Debug`, so that the token can't reach a log.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    data_url: Option<String>,
    control_urls: Vec<String>,
    token: Option<String>,
    timeout: Option<Duration>,
}

impl Builder {
    /// The data port of any node, such as `http://127.0.0.1:7654`. Calls go there until
    /// there is a route table. With none, the first calls wait for the table.
    pub fn data_url(self, url: impl Into<String>) -> Self {
        Self { data_url: Some(url.into()), ..self }
    }

    /// Adds the control port of any node, such as `http://127.0.0.1:7655`.
    pub fn control_url(mut self, url: impl Into<String>) -> Self {
        self.control_urls.push(url.into());
        self
    }

    /// The cluster's bearer token. Space around it is dropped.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// The deadline of each call, redirects included: 5 s unless set, and at most an hour.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Checks the settings. It contacts nothing, and needs no runtime.
    pub fn build(self) -> Result<Client, Error> {
        // A bad one isn't shown, as it may hold a password.
        let parse = |kind, url: &String| {
            let fault = || Error::Invalid(format!("a {kind} URL must be like http://host:port"));
            Address::parse(url).ok_or_else(fault)
        };
        let bootstrap = self.data_url.as_ref().map(|url| parse("data", url)).transpose()?;
        let seeds = self.control_urls.iter().map(|url| parse("control", url));
        let seeds = seeds.collect::<Result<Vec<_>, _>>()?;
        if bootstrap.is_none() && seeds.is_empty() {
            return Err(Error::Invalid("a data URL or a control URL is needed".into()));
        }
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        if timeout.is_zero() || timeout > MAX_TIMEOUT {
            return Err(Error::Invalid("the timeout must be over 0, and at most an hour".into()));
        }
        let transport = Transport::new(self.token.as_deref().map(bearer).transpose()?);
        Ok(Client { routes: Routes::new(transport, bootstrap, seeds), timeout })
    }
}

fn bearer(token: &str) -> Result<HeaderValue, Error> {
    let token = token.trim();
    let header = HeaderValue::try_from(format!("Bearer {token}")).ok();
    let mut header = (header.filter(|_| token.is_ascii() && !token.is_empty()))
        .ok_or_else(|| Error::Invalid("the token is empty, or not printable ASCII".into()))?;
    header.set_sensitive(true);
    Ok(header)
}
