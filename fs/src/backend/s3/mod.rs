//! A bucket as a tree of files.
//!
//! `object_store` supplies HTTP, signatures and credentials. The requests are made here, since
//! its paths can't name a directory marker, one odd key fails its listings, and it tells neither
//! a missing bucket from a missing key nor whether a write was retried.

#[cfg(feature = "s3")]
mod bucket;
mod config;
#[cfg(feature = "s3")]
mod filesystem;
#[cfg(feature = "s3")]
mod keys;

pub use self::config::{DirectoryMarkerMode, S3Config};
#[cfg(feature = "s3")]
pub use self::filesystem::S3Fs;
