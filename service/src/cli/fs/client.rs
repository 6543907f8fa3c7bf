//! Talks to the server's file port.

use std::io::{ErrorKind, Read};
use std::time::Duration;

use serde::Deserialize;
use ureq::http::header::{AUTHORIZATION, EXPECT};
use ureq::http::{Method, Request, Response, StatusCode, request};
use ureq::{Agent, AsSendBody, Body, SendBody};

use crate::cli::output::Stop;
use crate::cli::remote::{Remote, WRONG_TOKEN};
use crate::config::Token;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REASON_BYTES: u64 = 64 << 10;

/// A route, and its query.
pub(super) struct Call {
    method: Method,
    route: &'static str,
    query: form_urlencoded::Serializer<'static, String>,
}

impl Call {
    pub fn new(method: Method, route: &'static str, path: &str) -> Self {
        let query = form_urlencoded::Serializer::new(String::new());
        Self { method, route, query }.with("path", path)
    }

    pub fn with(self, name: &str, value: impl ToString) -> Self {
        self.maybe(name, Some(value))
    }

    pub fn maybe(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.query.extend_pairs(value.map(|value| (name, value.to_string())));
        self
    }
}

/// Why the server didn't do something.
#[derive(Deserialize)]
pub(super) struct Reason {
    pub message: String,
}

pub(super) struct Client {
    agent: Agent,
    url: String,
    token: Option<Token>,
}

impl Client {
    pub fn new(Remote { url, token }: Remote) -> Self {
        // A proxy or a redirect would take the token somewhere else.
        let settings = Agent::config_builder().proxy(None).max_redirects(0);
        let settings = settings.http_status_as_error(false).timeout_connect(Some(CONNECT_TIMEOUT));
        Self { agent: settings.build().into(), url, token }
    }

    /// The body of a call that succeeds.
    pub fn call(&self, call: Call) -> Result<impl Read + use<>, Stop> {
        let has_body = call.method == Method::POST;
        let request = self.request(call);
        let response = if has_body { self.run(request, "") } else { self.run(request, ()) }?;
        Ok(response.into_body().into_reader())
    }

    /// Sends a file. Returns whether it is new.
    pub fn upload(&self, call: Call, content: &mut dyn Read) -> Result<bool, Stop> {
        // Otherwise a refusal of a large file would show as a broken pipe.
        let request = self.request(call).header(EXPECT, "100-continue");
        Ok(self.run(request, SendBody::from_reader(content))?.status() == StatusCode::CREATED)
    }

    fn request(&self, mut call: Call) -> request::Builder {
        let url = format!("{}/v1/{}?{}", self.url, call.route, call.query.finish());
        let request = Request::builder().method(call.method).uri(url);
        match &self.token {
            Some(token) => request.header(AUTHORIZATION, format!("Bearer {}", token.expose())),
            None => request,
        }
    }

    fn run(
        &self,
        request: request::Builder,
        body: impl AsSendBody,
    ) -> Result<Response<Body>, Stop> {
        let request = request.body(body).map_err(Stop::failed)?;
        let response = self.agent.run(request).map_err(|error| self.explain(error))?;
        let status = response.status();
        // The data port takes any URL for a key, but only the file port sends this.
        if status.is_success() && response.headers().contains_key("cross-origin-resource-policy") {
            return Ok(response);
        }
        let reason = response.into_body().into_reader().take(MAX_REASON_BYTES);
        Err(Stop::Failed(match (status, serde_json::from_reader(reason)) {
            (StatusCode::UNAUTHORIZED, _) => WRONG_TOKEN.into(),
            (StatusCode::URI_TOO_LONG | StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, _) => {
                "the path or pattern is too long".into()
            }
            (_, Ok(Reason { message })) => message,
            (_, Err(_)) => format!("{} is not a ragfs file port: it answers {status}", self.url),
        }))
    }

    fn explain(&self, error: ureq::Error) -> Stop {
        let is_absent = match &error {
            ureq::Error::Io(error) => error.kind() == ErrorKind::ConnectionRefused,
            error => matches!(error, ureq::Error::ConnectionFailed | ureq::Error::Timeout(_)),
        };
        let url = &self.url;
        Stop::Failed(match is_absent {
            true => format!(
                "no server answers at {url}; start one with `ragfs start --root DIR`, or give --url"
            ),
            false => format!("the request to {url} failed: {error}"),
        })
    }
}
