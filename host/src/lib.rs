//! The ragfs store: a persistent key-value cache in RAM and on NVMe that never
//! returns an old value, and is still warm after `kill -9`.
//!
//! ```
//! use ragfs_host::{Options, Store};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dir = tempfile::tempdir()?;
//! let store = Store::open(&Options::new(dir.path()))?;
//! store.put("greeting", "hello", None).await?;
//! assert_eq!(store.get("greeting").await?.unwrap(), "hello");
//! store.close()?;
//! # Ok(())
//! # }
//! ```
//!
//! [`Store`] works under any async runtime, and [`BlockingStore`] with none.

mod block_on;
mod blocking_store;
pub mod device;
mod disk_io;
mod error;
mod files;
mod fork;
mod hints;
mod histogram;
mod lifecycle;
mod lock;
mod options;
mod platform;
mod pool;
mod recovery;
mod signals;
mod store;
mod system;

pub use block_on::block_on;
pub use blocking_store::BlockingStore;
pub use bytes::Bytes;
pub use disk_io::DiskIo;
pub use error::OpenError;
pub use files::{DATA_FILE, DataFile, JOURNAL_FILE, RELEASE_WAIT, check, lock_directory};
pub use fork::{Forked, ProcessBound};
pub use hints::will_fill;
pub use histogram::{Histogram, Latency};
pub use options::Options;
pub use platform::crc32c;
pub use pool::{unblock, unblock_async};
pub use ragfs_core::{
    AlignedBuf, AsKey, ColdReason, Error, Head, Key, MAX_KEY_LEN, Millis, Seen, SizeError, Start,
    Usage, Version,
};
pub use recovery::Recovery;
pub use store::{Limited, Location, Store};
pub use system::{memory_limit, uptime};
