//! Listings and searches.

use std::mem::MaybeUninit;

use ::ragfs_fs::{Search, Warmed};

use super::{at_path, ragfs_entries, ragfs_fs, ragfs_matches, ragfs_search_options, utf8};
use crate::pointers::required;
use crate::{Text, ragfs_result};

/// What `ragfs_fs_warm` has fetched.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ragfs_warmed {
    /// Directories listed, with the one that was asked for.
    pub directories: u64,
    /// Files read.
    pub files: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Files left out for their size.
    pub skipped: u64,
}

/// Lists a directory: directories first, then by name, ignoring case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_fs_ls(
    fs: Option<&ragfs_fs>,
    path: Text,
    options: *const ragfs_search_options,
    entries: Option<&mut MaybeUninit<*mut ragfs_entries>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        // SAFETY: the caller lends the options.
        let options = unsafe { ragfs_search_options::read(options) }?.for_ls();
        required(entries, "entries")?.write(ragfs_entries::new(fs.read_dir(path, &options).await?));
        Ok(())
    })
}

/// Lists all that is under a directory in that order, each directory followed by its content.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_fs_tree(
    fs: Option<&ragfs_fs>,
    path: Text,
    options: *const ragfs_search_options,
    entries: Option<&mut MaybeUninit<*mut ragfs_entries>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        // SAFETY: the caller lends the options.
        let options = unsafe { ragfs_search_options::read(options) }?.for_tree();
        required(entries, "entries")?.write(ragfs_entries::new(fs.tree(path, &options).await?));
        Ok(())
    })
}

/// Lists what is under a directory and matches `pattern` with its whole relative path.
///
/// `*` and `?` stop at a slash, and `**` doesn't. `[ab]` and `{a,b}` give choices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_fs_glob(
    fs: Option<&ragfs_fs>,
    path: Text,
    pattern: Text,
    options: *const ragfs_search_options,
    entries: Option<&mut MaybeUninit<*mut ragfs_entries>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        // SAFETY: the caller lends the options.
        let options = unsafe { ragfs_search_options::read(options) }?.for_glob()?;
        let (pattern, out) = (utf8(pattern, "pattern")?, required(entries, "entries")?);
        out.write(ragfs_entries::new(fs.glob(path, pattern, &options).await?));
        Ok(())
    })
}

/// Finds the lines that match a regular expression, in a file or under a directory. It skips any
/// file that has a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_fs_grep(
    fs: Option<&ragfs_fs>,
    path: Text,
    pattern: Text,
    options: *const ragfs_search_options,
    matches: Option<&mut MaybeUninit<*mut ragfs_matches>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        // SAFETY: the caller lends the options.
        let options = unsafe { ragfs_search_options::read(options) }?.for_grep()?;
        let (pattern, out) = (utf8(pattern, "pattern")?, required(matches, "matches")?);
        out.write(ragfs_matches::new(fs.grep(path, pattern, &options).await?));
        Ok(())
    })
}

/// Lists a subtree and reads its files of up to `max_file_size`, so that the cache has them.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_warm(
    fs: Option<&ragfs_fs>,
    path: Text,
    max_file_size: u64,
    warmed: Option<&mut MaybeUninit<ragfs_warmed>>,
) -> ragfs_result {
    at_path(fs, path, async |fs, path| {
        let out = required(warmed, "warmed")?;
        let Warmed { directories, files, bytes, skipped } =
            fs.warm(path, max_file_size, |_| {}).await?;
        out.write(ragfs_warmed { directories, files, bytes, skipped });
        Ok(())
    })
}
