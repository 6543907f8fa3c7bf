//! The ragfs cached filesystem: reads, listings, tree, glob and grep over a
//! slow backend, with the same answers as the backend itself.

pub mod backend;
mod cached;
pub mod config;
mod error;
mod file;
mod filesystem;
mod metadata;
mod path;
pub mod search;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use cached::{CacheMetrics, CacheOptions, CachedFileSystem, Runtime};
pub use error::{Error, ErrorKind, Result};
pub use file::{Body, ByteRange, ByteStream, CacheStatus, OpenFile, WriteMode};
pub use filesystem::{Backend, FileSystem};
pub use metadata::{DirEntry, Listing, Metadata, Validator};
pub use path::FsPath;
pub use ragfs_host::Latency;
pub use search::{
    ContextLine, Entries, Entry, GlobOptions, GrepOptions, ListOptions, Match, Matches, Search,
    SortBy, SortOrder, TreeOptions, Warmed,
};
