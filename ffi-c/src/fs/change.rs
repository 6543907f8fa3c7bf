//! Changing files and directories.

use std::ffi::c_void;

use ::ragfs_fs::WriteMode;

use super::{at_path, parse_path, ragfs_fs};
use crate::pointers::array;
use crate::result::Failure;
use crate::{Text, ragfs_result};

/// Replaces a file's content atomically, or makes the file. Its directory must exist.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_fs_write(
    fs: Option<&ragfs_fs>,
    path: Text,
    data: *const c_void,
    len: usize,
) -> ragfs_result {
    // SAFETY: the caller lends the data.
    unsafe { write(fs, path, data, len, WriteMode::Replace) }
}

/// Adds to the end of a file, or makes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_fs_append(
    fs: Option<&ragfs_fs>,
    path: Text,
    data: *const c_void,
    len: usize,
) -> ragfs_result {
    // SAFETY: the caller lends the data.
    unsafe { write(fs, path, data, len, WriteMode::Append) }
}

/// Writes over a file from `offset`, or makes it. A gap is filled with zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_fs_write_at(
    fs: Option<&ragfs_fs>,
    path: Text,
    offset: u64,
    data: *const c_void,
    len: usize,
) -> ragfs_result {
    // SAFETY: the caller lends the data.
    unsafe { write(fs, path, data, len, WriteMode::At(offset)) }
}

/// Makes an empty file, where there is nothing yet.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_create(fs: Option<&ragfs_fs>, path: Text) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.create(path).await?))
}

/// Cuts a file to `len`, or extends it with zeros.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_truncate(fs: Option<&ragfs_fs>, path: Text, len: u64) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.truncate(path, len).await?))
}

/// Sets the permission bits.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_chmod(fs: Option<&ragfs_fs>, path: Text, mode: u32) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.chmod(path, mode).await?))
}

/// Makes one directory, in one that exists.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_mkdir(fs: Option<&ragfs_fs>, path: Text) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.mkdir(path).await?))
}

/// Makes a directory and those above it, as far as they are missing.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_mkdir_all(fs: Option<&ragfs_fs>, path: Text) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.mkdir_all(path).await?))
}

/// Removes a file, or an empty directory.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_remove(fs: Option<&ragfs_fs>, path: Text) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.remove(path).await?))
}

/// Removes a file, or a directory with all that is in it. The root can't be removed.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_remove_all(fs: Option<&ragfs_fs>, path: Text) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.remove_all(path).await?))
}

/// Moves a file or directory. It replaces a file with a file, or an empty directory with a
/// directory.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_rename(fs: Option<&ragfs_fs>, path: Text, to: Text) -> ragfs_result {
    at_path(fs, path, async |fs, path| Ok(fs.rename(path, &parse_path(to, "to")?).await?))
}

/// # Safety
/// That of [`array`].
unsafe fn write(
    fs: Option<&ragfs_fs>,
    path: Text,
    data: *const c_void,
    len: usize,
    mode: WriteMode,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        // SAFETY: the caller vouches for it.
        let data = unsafe { array(data.cast::<u8>(), len, "data") }?;
        let mut copy = Vec::new();
        copy.try_reserve_exact(len).map_err(|_| {
            Failure::new(ragfs_result::TooLarge, format_args!("there is no memory for {len} bytes"))
        })?;
        copy.extend_from_slice(data);
        Ok(fs.write_with(path, copy.into(), mode).await?)
    })
}
