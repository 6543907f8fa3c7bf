//! Requests that were not carried out, as a status and a JSON reason.

use std::fmt::Display;

use hyper::StatusCode;
use hyper::header::{ALLOW, CONTENT_RANGE, HeaderName, WWW_AUTHENTICATE};
use ragfs_fs::ErrorKind;
use serde_json::json;

use super::json;
use super::reply::{self, Reply};
use crate::http::reply::Refusal;

pub(super) struct Failure {
    status: StatusCode,
    kind: &'static str,
    message: String,
    /// The one that its status calls for.
    header: Option<(HeaderName, String)>,
}

impl Failure {
    fn new(status: StatusCode, kind: &'static str, message: impl Display) -> Self {
        Self { status, kind, message: message.to_string(), header: None }
    }

    fn with(self, name: HeaderName, value: impl Into<String>) -> Self {
        Self { header: Some((name, value.into())), ..self }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Refusal::bad_request(message).into()
    }

    pub fn unauthorized() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", crate::http::auth::ADVICE)
            .with(WWW_AUTHENTICATE, "Bearer")
    }

    pub fn forbidden(message: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub fn no_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, "no_route", "no such route; a file is /v1/file?path=PATH")
    }

    pub fn method_not_allowed(allowed: &str) -> Self {
        let message = format!("this route takes {allowed}");
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
            .with(ALLOW, allowed)
    }

    pub fn range_not_satisfiable(size: u64) -> Self {
        let message = format!("the range has none of the file's {size} bytes");
        Self::new(StatusCode::RANGE_NOT_SATISFIABLE, "range_not_satisfiable", message)
            .with(CONTENT_RANGE, format!("bytes */{size}"))
    }

    pub fn to_json(&self) -> Vec<u8> {
        json::line(&json!({ "error": self.kind, "message": self.message }))
    }

    pub fn into_reply(self) -> Reply {
        let mut reply = reply::json(self.status, self.to_json());
        if let Some((name, value)) = self.header {
            reply::set(&mut reply, name, value);
        }
        reply
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { status, cause }: Refusal) -> Self {
        let kind = match status {
            StatusCode::TOO_MANY_REQUESTS => "overloaded",
            StatusCode::REQUEST_TIMEOUT => "timeout",
            _ => "bad_request",
        };
        Self::new(status, kind, cause)
    }
}

impl From<ragfs_fs::Error> for Failure {
    fn from(error: ragfs_fs::Error) -> Self {
        let (status, kind) = match error.kind() {
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            ErrorKind::AlreadyExists => (StatusCode::CONFLICT, "already_exists"),
            ErrorKind::NotADirectory => (StatusCode::CONFLICT, "not_a_directory"),
            ErrorKind::IsADirectory => (StatusCode::CONFLICT, "is_a_directory"),
            ErrorKind::DirectoryNotEmpty => (StatusCode::CONFLICT, "directory_not_empty"),
            ErrorKind::InvalidPath => (StatusCode::BAD_REQUEST, "invalid_path"),
            ErrorKind::InvalidOperation => (StatusCode::BAD_REQUEST, "invalid_operation"),
            ErrorKind::PermissionDenied => (StatusCode::FORBIDDEN, "permission_denied"),
            ErrorKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            ErrorKind::NoSpace => (StatusCode::INSUFFICIENT_STORAGE, "no_space"),
            ErrorKind::Backend => (StatusCode::BAD_GATEWAY, "backend"),
        };
        Self::new(status, kind, error)
    }
}
