//! Reading one file, or what is known of it.

use std::mem::MaybeUninit;

use ::ragfs_fs::Metadata;

use super::{at_path, ragfs_fs};
use crate::pointers::required;
use crate::{Text, ragfs_result, ragfs_value};

/// What is known of a file or directory.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ragfs_metadata {
    /// A file's length. That of a directory is 0.
    pub size: u64,
    /// The last change, in seconds since the Unix epoch. 0 if the backend doesn't know.
    pub modified: i64,
    /// The permission bits.
    pub mode: u32,
    /// Whether it is a directory.
    pub is_dir: bool,
}

impl From<Metadata> for ragfs_metadata {
    fn from(Metadata { size, modified, mode, is_dir, .. }: Metadata) -> Self {
        Self { size, modified, mode, is_dir }
    }
}

/// Reads a whole file, for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_read(
    fs: Option<&ragfs_fs>,
    path: Text,
    content: Option<&mut MaybeUninit<ragfs_value>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        required(content, "content")?.write(fs.read(path).await?.into());
        Ok(())
    })
}

/// Reads up to `len` bytes from `offset`, for the caller to free. A `len` of 0 means all the rest.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_read_range(
    fs: Option<&ragfs_fs>,
    path: Text,
    offset: u64,
    len: u64,
    content: Option<&mut MaybeUninit<ragfs_value>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        required(content, "content")?.write(fs.read_range(path, offset, len).await?.into());
        Ok(())
    })
}

/// Describes a file or directory.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_stat(
    fs: Option<&ragfs_fs>,
    path: Text,
    metadata: Option<&mut MaybeUninit<ragfs_metadata>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        required(metadata, "metadata")?.write(fs.stat(path).await?.into());
        Ok(())
    })
}

/// Says whether there is a file or directory.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_exists(
    fs: Option<&ragfs_fs>,
    path: Text,
    exists: Option<&mut MaybeUninit<bool>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        required(exists, "exists")?.write(fs.exists(path).await?);
        Ok(())
    })
}
