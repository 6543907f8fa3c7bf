//! A bucket as a tree of files.

mod config;

pub use self::config::{DirectoryMarkerMode, S3Config};
