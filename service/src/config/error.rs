//! One-line errors that say where a setting came from.

use std::fmt::{self, Display};
use std::path::PathBuf;

use ragfs_fs::config::input::one_line;

/// Why the settings can't be used: one line with the place, the cause and the likely fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(super) fn new(place: impl Display, message: impl Display) -> Self {
        Self(one_line(&format!("{place}: {message}")))
    }
}

/// Where a key was set.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    File { path: PathBuf, line: usize },
    Variable(String),
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
            Self::Variable(name) => write!(f, "environment variable {name}"),
        }
    }
}
