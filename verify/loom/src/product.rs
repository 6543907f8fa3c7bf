//! The product's own source files, and the names that they expect at the root of their crates.

#[path = "../../../fs/src/cached/mod.rs"]
mod cached;
#[path = "../../../fs/src/error.rs"]
mod error;
#[path = "../../../fs/src/file.rs"]
mod file;
#[path = "../../../fs/src/filesystem.rs"]
mod filesystem;
#[path = "../../../host/src/histogram.rs"]
mod histogram;
#[path = "../../../host/src/lock/mod.rs"]
mod lock;
#[path = "../../../fs/src/metadata.rs"]
mod metadata;
#[path = "../../../fs/src/path.rs"]
mod path;
#[path = "../../../providers/src/provider.rs"]
mod provider;
#[path = "../../../host/src/signals.rs"]
mod signals;

pub use async_trait::async_trait;
pub use bytes::Bytes;

pub use self::cached::{CacheOptions, CachedFileSystem};
pub use self::error::*;
pub use self::file::*;
pub use self::filesystem::*;
pub use self::histogram::*;
pub(crate) use self::lock::BiasedLock;
pub use self::metadata::*;
pub use self::path::*;
pub use self::provider::*;
pub(crate) use self::signals::Signals;
