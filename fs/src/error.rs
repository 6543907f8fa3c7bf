//! What can go wrong with a file.

use std::fmt::Display;

use crate::FsPath;

/// The result of a filesystem call.
pub type Result<T> = std::result::Result<T, Error>;

/// A failed call. It displays as one line, with no secret in it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of failure that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum ErrorKind {
    #[error("not found")]
    NotFound,
    #[error("already exists")]
    AlreadyExists,
    #[error("not a directory")]
    NotADirectory,
    #[error("is a directory")]
    IsADirectory,
    #[error("directory not empty")]
    DirectoryNotEmpty,
    #[error("invalid path")]
    InvalidPath,
    #[error("invalid operation")]
    InvalidOperation,
    #[error("permission denied")]
    PermissionDenied,
    #[error("too large")]
    TooLarge,
    #[error("no space left")]
    NoSpace,
    /// A change that fails so may have been made, in part or whole, or may yet be.
    #[error("the backend failed")]
    Backend,
}

impl Error {
    /// An error with a message of its own.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl ErrorKind {
    /// This error, about `path`. The path is quoted, so that it can't pass for more of a log.
    pub fn at(self, path: &FsPath) -> Error {
        Error::new(self, format_args!("{:?}: {self}", path.as_str()))
    }

    /// The same, with its cause.
    pub fn because(self, path: &FsPath, cause: impl Display) -> Error {
        Error::new(self, format_args!("{}: {cause}", self.at(path)))
    }
}
