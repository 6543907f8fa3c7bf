//! A request, before it is signed.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use object_store::client::HttpRequest;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use super::{Failure, Outcome};
use crate::ErrorKind;

/// What a signature needs escaped.
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

/// What a write needs of the object that it replaces.
#[derive(Clone, Copy)]
pub enum Condition<'a> {
    None,
    Absent,
    ETag(&'a str),
}

pub struct Request {
    pub method: Method,
    key: String,
    query: Vec<String>,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
    /// Whether it does no harm if it is carried out twice, or late.
    pub is_harmless: bool,
}

impl Request {
    /// For an object, or with an empty `key` for the bucket.
    pub fn new(method: Method, key: &str) -> Self {
        let (is_harmless, key) = (method.is_safe(), key.into());
        Self { method, key, query: vec![], headers: vec![], body: Bytes::new(), is_harmless }
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.query.push(format!("{name}={}", utf8_percent_encode(value, IN_QUERY)));
        self
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn only_if(self, condition: Condition) -> Self {
        match condition {
            Condition::None => self,
            Condition::Absent => self.header("if-none-match", "*"),
            Condition::ETag(etag) => self.header("if-match", format_args!("\"{etag}\"")),
        }
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn harmless(self) -> Self {
        Self { is_harmless: true, ..self }
    }

    pub fn is_download(&self) -> bool {
        self.method == Method::GET && !self.key.is_empty()
    }

    /// How long the answer may take to begin. A write also gets a second for each 32 KiB.
    pub fn patience(&self) -> Duration {
        let seconds = if self.method.is_safe() { 8 } else { 30 + (self.body.len() >> 15) };
        Duration::from_secs(seconds as u64)
    }

    pub fn build(&self, bucket_url: &str) -> Outcome<HttpRequest> {
        check_addressable(&self.key)?;
        let mut url = format!("{bucket_url}{}", encode_key(&self.key));
        if !self.query.is_empty() {
            url = format!("{url}?{}", self.query.join("&"));
        }
        let mut request = http::Request::builder().method(&self.method).uri(url);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        if matches!(self.method, Method::PUT | Method::POST) {
            request = request.header("content-length", self.body.len());
        }
        request.body(self.body.clone().into()).map_err(Failure::backend)
    }
}

pub fn encode_key(key: &str) -> PercentEncode<'_> {
    utf8_percent_encode(key, IN_PATH)
}

/// A URL resolves `.` and `..`, and so would name another object.
pub fn check_addressable(key: &str) -> Outcome<()> {
    if key.split('/').any(|segment| matches!(segment, "." | "..")) {
        let cause = format!("no URL can name the key {key:?}");
        return Err(Failure::Other(ErrorKind::InvalidOperation, cause));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_stays_one_key() {
        let url = |key| Request::new(Method::GET, key).query("q", "/&").build("http://s3.test/b/");
        assert_eq!(url("a/%2E ?#").unwrap().uri(), "http://s3.test/b/a/%252E%20%3F%23?q=%2F%26");
        assert!(url("a/../b").is_err() && url("a/.").is_err());
    }
}
