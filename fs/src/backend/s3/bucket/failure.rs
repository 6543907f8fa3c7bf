//! Why a request failed.

use std::fmt::Display;

use http::StatusCode;

use crate::{Error, ErrorKind, FsPath};

pub type Outcome<T> = Result<T, Failure>;

#[derive(Clone, Debug)]
pub enum Failure {
    /// There is no such key. After a `HEAD`, it may be the bucket that is missing.
    Missing,
    /// The object isn't the version that the request named.
    Changed,
    /// The range starts past the object's end.
    PastTheEnd,
    /// Anything else, with its cause.
    Other(ErrorKind, String),
    /// The caller's own content failed.
    Content(Error),
}

impl Failure {
    pub fn backend(cause: impl Display) -> Self {
        Self::Other(ErrorKind::Backend, cause.to_string())
    }

    /// From an answer's status and error code. Its message is left out, as it may quote a token.
    pub fn answered(status: StatusCode, code: Option<&str>) -> Self {
        let (kind, advice) = match (status.as_u16(), code.unwrap_or_default()) {
            (404, "NoSuchKey") => return Self::Missing,
            (412, _) | (_, "PreconditionFailed" | "ConditionalRequestConflict") => {
                return Self::Changed;
            }
            (416, _) => return Self::PastTheEnd,
            (_, "NoSuchBucket") => (ErrorKind::Backend, ": the bucket doesn't exist"),
            (300..=399, _) | (_, "AuthorizationHeaderMalformed") => {
                (ErrorKind::Backend, ": check the region and the endpoint")
            }
            (_, "RequestTimeTooSkewed") => (ErrorKind::Backend, ": check this machine's clock"),
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken") => {
                (ErrorKind::PermissionDenied, ": check the credentials, and what they allow")
            }
            (_, "KeyTooLongError") => (ErrorKind::InvalidPath, ""),
            (_, "EntityTooLarge") => (ErrorKind::TooLarge, ""),
            (507, _) => (ErrorKind::NoSpace, ""),
            _ => (ErrorKind::Backend, ""),
        };
        let code = code.map(|code| format!(" ({:.64})", code.escape_debug().to_string()));
        Self::Other(kind, format!("S3 answered {status}{}{advice}", code.unwrap_or_default()))
    }

    /// The same, where some of a change may have been made already.
    pub fn in_doubt(self) -> Self {
        Self::backend(self.cause())
    }

    /// As an error about `path`.
    pub fn at(self, path: &FsPath) -> Error {
        match self {
            Self::Missing => ErrorKind::NotFound.at(path),
            Self::Other(kind, cause) => kind.because(path, cause),
            Self::Content(error) => error,
            other => ErrorKind::Backend.because(path, other.cause()),
        }
    }

    fn cause(self) -> String {
        match self {
            Self::Missing | Self::Changed | Self::PastTheEnd => "it changed meanwhile".into(),
            Self::Other(_, cause) => cause,
            Self::Content(error) => error.to_string(),
        }
    }
}

/// Turns a failed request into an error about a path.
pub trait At<T> {
    fn at(self, path: &FsPath) -> crate::Result<T>;
}

impl<T> At<T> for Outcome<T> {
    fn at(self, path: &FsPath) -> crate::Result<T> {
        self.map_err(|failure| failure.at(path))
    }
}
