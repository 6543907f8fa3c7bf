//! What is known about files and directories.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What `stat` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Metadata {
    /// A file's length. That of a directory is 0.
    pub size: u64,
    /// The permission bits, such as `0o644`.
    pub mode: u32,
    /// The last change, in whole seconds since the Unix epoch. 0 if the backend doesn't know.
    pub modified: i64,
    /// Whether it is a directory.
    pub is_dir: bool,
    /// Names this version of a file's content, or of a directory's set of
    /// entries. `None` if the backend can't vouch for one now.
    pub validator: Option<Validator>,
}

/// A backend's proof of a version. Under one path, different content never has the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Validator(pub(crate) [u8; 16]);

impl Validator {
    /// From an ETag, or an inode with its size and times.
    pub fn new(proof: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(proof).to_be_bytes())
    }
}

/// As 32 hex digits.
impl fmt::Display for Validator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// One entry of a directory.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct DirEntry {
    /// One segment of a path.
    pub name: String,
    /// What `stat` would say, though the validator may be left out.
    pub metadata: Metadata,
    /// Whether it is a symbolic link to what `metadata` describes. No traversal enters one.
    pub is_link: bool,
}

/// All the entries of a directory, raw: unfiltered, and in any order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// The entries.
    pub entries: Vec<DirEntry>,
    /// What `stat` said of the directory before its entries were read.
    pub validator: Option<Validator>,
}

impl Listing {
    /// The most entries that a backend gathers for one call, as it holds them all in memory.
    pub const MAX_ENTRIES: usize = 1_000_000;
    pub(crate) const TOO_MANY: &str =
        "it holds over 1,000,000 entries; name its files or subdirectories, or split it up";
}
