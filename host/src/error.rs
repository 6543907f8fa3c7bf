//! Why a store would not open.

use std::io;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use ragfs_core::{FORMAT_VERSION, SizeError};

/// Why a store would not open. Damaged data is never the reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// A size that can't work.
    #[error(transparent)]
    Size(#[from] SizeError),
    /// Another store, in this process or another, has the directory.
    #[error("the data directory {} is in use by another ragfs store", .0.display())]
    InUse(PathBuf),
    /// The directory is from a later release, and was left untouched.
    #[error(
        "{} has format version {version}, and this release reads version {FORMAT_VERSION}: \
         upgrade ragfs, or use another directory",
        dir.display()
    )]
    NewerFormat {
        /// The data directory.
        dir: PathBuf,
        /// Its format version.
        version: u32,
    },
    /// The filesystem has less room than `disk_capacity`.
    #[error(
        "disk_capacity needs {} ({needed} bytes) in {}, whose filesystem has room for {} ({available} bytes)",
        ByteSize(*needed), dir.display(), ByteSize(*available)
    )]
    NoSpace {
        /// The data directory.
        dir: PathBuf,
        /// The size of the store's files.
        needed: u64,
        /// The free space, and what those files hold already.
        available: u64,
    },
    /// The system refused something.
    #[error("cannot {action}: {error}")]
    Io {
        /// What was tried, and on which file.
        action: String,
        /// The system's answer.
        error: io::Error,
    },
}

impl OpenError {
    pub(crate) fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { action: format!("{verb} {}", path.display()), error }
    }

    pub(crate) fn from_core(error: ragfs_core::OpenError<io::Error>, dir: &Path) -> Self {
        match error {
            ragfs_core::OpenError::NewerFormat(version) => {
                Self::NewerFormat { dir: dir.into(), version }
            }
            ragfs_core::OpenError::Disk(error) => Self::io("write to", dir)(error),
        }
    }
}
