//! Why the server stopped.

use std::fmt::Display;
use std::io;

use crate::config::ConfigError;

/// Each displays as one line.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fatal {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(ragfs_host::OpenError),
    #[error(transparent)]
    Files(#[from] ragfs_fs::Error),
    #[error("cannot {0}: {1}")]
    Io(String, io::Error),
    #[error("{0}")]
    Shell(String),
    #[error("{0}")]
    Command(String),
}

impl Fatal {
    pub fn io(action: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io(action.to_string(), error)
    }
}
