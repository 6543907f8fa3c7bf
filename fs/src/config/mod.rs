//! Which files to serve and how to cache them: from a root, or from OpenViking's `ov.conf`.
//!
//! ```
//! use ragfs_fs::config::FsConfig;
//!
//! # futures_lite::future::block_on(async {
//! # let dir = tempfile::tempdir()?;
//! # let workspace = dir.path();
//! let text = serde_json::json!({
//!     "storage": {"workspace": workspace, "agfs": {"cache": {"enabled": true}}}
//! });
//! let mount = FsConfig::parse(&text.to_string())?.open(None)?;
//! mount.fs.write(&"/greeting".parse()?, "hello".into()).await?;
//! mount.close().await;
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```
//!
//! `docs/ov-conf.md` lists every key.

mod mount;
mod ov_conf;
mod provider;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ragfs_providers::ProviderConfig;
use ragfs_providers::settings::Section;
#[doc(hidden)]
pub use ragfs_providers::settings::input;

pub use self::mount::Mount;
use crate::backend::{S3Config, kind_of};
use crate::{CacheOptions, Error, ErrorKind, Result};

/// A backend, and the cache in front of it. Making one changes nothing and contacts nothing.
#[derive(Clone, Debug)]
pub struct FsConfig {
    /// Where the files are.
    pub backend: BackendConfig,
    /// `None` if the cache is off.
    pub cache: Option<CacheConfig>,
}

/// Where the files are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BackendConfig {
    /// In a directory of this machine.
    Local {
        /// The directory.
        root: PathBuf,
        /// Whether it is made if it is missing.
        create: bool,
        /// Whether a change reaches the disk before it is acknowledged.
        sync: bool,
    },
    /// In a bucket.
    S3(Box<S3Config>),
}

/// A cache that is on.
#[derive(Clone, Debug)]
pub struct CacheConfig {
    /// Where its objects are kept.
    pub provider: ProviderChoice,
    /// What it keeps, and for how long it trusts that.
    pub options: CacheOptions,
}

/// Where the cache keeps its objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProviderChoice {
    /// In the store that [`FsConfig::open`] is given.
    Embedded,
    /// In a provider that opens and closes with the mount.
    Own(Box<ProviderConfig>),
}

impl FsConfig {
    /// Caches a directory that exists, or `s3://bucket/prefix`, in the embedded store.
    pub fn from_root(root: &str) -> Result<Self> {
        let backend = if root.starts_with("s3://") {
            BackendConfig::S3(S3Config::from_url(root)?.into())
        } else if root.contains("://") {
            // It isn't shown, as a URL may hold a password.
            return Err(invalid("the root must be a directory or s3://bucket/prefix"));
        } else {
            let fault =
                |kind, cause: &dyn Display| Error::new(kind, format!("the root {root:?}: {cause}"));
            if !std::fs::metadata(root).map_err(|error| fault(kind_of(&error), &error))?.is_dir() {
                return Err(fault(ErrorKind::NotADirectory, &ErrorKind::NotADirectory));
            }
            BackendConfig::Local { root: root.into(), create: false, sync: true }
        };
        let (provider, options) = (ProviderChoice::Embedded, CacheOptions::default());
        Ok(Self { backend, cache: Some(CacheConfig { provider, options }) })
    }

    /// Reads an `ov.conf`. An error is one line that names the file and the key.
    pub fn load(path: &Path) -> Result<Self> {
        let in_file = |fault: &dyn Display| invalid(format!("{}: {fault}", path.display()));
        let bytes = input::read_config(path).map_err(|fault| in_file(&fault))?;
        let text = String::from_utf8(bytes).map_err(|_| in_file(&input::NOT_UTF8))?;
        Self::parse(&text).map_err(|error| in_file(&error))
    }

    /// Reads the text of an `ov.conf`, with `$VAR` and `${VAR}` taken from the environment.
    pub fn parse(text: &str) -> Result<Self> {
        ov_conf::parse(text, |name| std::env::var(name).ok())
    }

    /// Reads an `ov.conf` that is parsed already. Its strings are taken as they are.
    pub fn read(top: Section) -> Result<Self> {
        ov_conf::read(top).map_err(invalid)
    }
}

impl CacheConfig {
    /// Reads one block that has the policy's keys and the provider's. A store is the provider's
    /// own, and the caller gives it a `data_dir` if the block has none.
    pub fn read(provider: &str, block: Section) -> Result<Self> {
        ov_conf::flat_block(provider, block).map_err(invalid)
    }
}

fn invalid(fault: impl Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, input::one_line(&fault.to_string()))
}
