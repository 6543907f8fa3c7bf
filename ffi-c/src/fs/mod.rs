//! The cached filesystem: opening and closing it, and what its calls share.

mod change;
mod lists;
mod read;
mod search;
mod search_options;

use std::mem::MaybeUninit;

use ::ragfs_fs::config::{FsConfig, Mount};
use ::ragfs_fs::{FileSystem, FsPath};
use ragfs_host::{ProcessBound, Store, block_on};

pub use self::change::*;
pub use self::lists::*;
pub use self::read::*;
pub use self::search::*;
pub use self::search_options::*;
use crate::pointers::required;
use crate::result::{Failure, Result, free, guard};
use crate::{Text, ragfs_result, ragfs_store, store};

/// An open filesystem. Its paths are UTF-8, and start at its root.
pub struct ragfs_fs(ProcessBound<Mounted>);

struct Mounted(Mount);

impl Drop for Mounted {
    fn drop(&mut self) {
        block_on(self.0.close());
    }
}

/// Opens the filesystem that the text of an `ov.conf` describes. It contacts no server yet.
///
/// `store` may be null, unless the provider is "store" and has no `data_dir`.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_open(
    ov_conf: Text,
    store: Option<&ragfs_store>,
    fs: Option<&mut MaybeUninit<Box<ragfs_fs>>>,
) -> ragfs_result {
    guard(|| open(&FsConfig::parse(utf8(ov_conf, "ov_conf")?)?, store, required(fs, "fs")?))
}

/// Opens a directory that exists, or `s3://bucket/prefix`, and caches it in `store`.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_open_root(
    root: Text,
    store: Option<&ragfs_store>,
    fs: Option<&mut MaybeUninit<Box<ragfs_fs>>>,
) -> ragfs_result {
    guard(|| {
        let (store, out) = (required(store, "store")?, required(fs, "fs")?);
        open(&FsConfig::from_root(utf8(root, "root")?)?, Some(store), out)
    })
}

/// Reads one of the cache's counters, such as "hits" or "misses". The message for an unknown
/// name lists them all. With the cache off, they are 0.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_counter(
    fs: Option<&ragfs_fs>,
    name: Text,
    count: Option<&mut MaybeUninit<u64>>,
) -> ragfs_result {
    guard(|| {
        let metrics = usable(fs)?.cache.as_ref().map(|cache| cache.metrics()).unwrap_or_default();
        let name = utf8(name, "name")?;
        let Some((.., value)) = metrics.counters().find(|(known, ..)| *known == name) else {
            let names = Vec::from_iter(metrics.counters().map(|(name, ..)| name)).join(", ");
            return Err(Failure::invalid(format_args!(
                "no counter is {name:?}; there are {names}"
            )));
        };
        required(count, "count")?.write(value);
        Ok(())
    })
}

/// Closes the cache and its provider, but not a store that it was given. Other threads may still
/// be using the handle: their calls go to the backend.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_close(fs: Option<&ragfs_fs>) -> ragfs_result {
    guard(|| usable(fs).map(|mount| block_on(mount.close())))
}

/// Closes the filesystem and frees the handle.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_fs_free(fs: Option<Box<ragfs_fs>>) {
    free(fs);
}

fn open(
    config: &FsConfig,
    store: Option<&ragfs_store>,
    out: &mut MaybeUninit<Box<ragfs_fs>>,
) -> Result {
    let store = store.map(|store| store::usable(Some(store)).map(Store::from)).transpose()?;
    out.write(Box::new(ragfs_fs(ProcessBound::new(Mounted(config.open(store.as_ref())?)))));
    Ok(())
}

fn usable(fs: Option<&ragfs_fs>) -> Result<&Mount> {
    Ok(&required(fs, "fs")?.0.get()?.0)
}

/// Runs the body of a function that takes a path.
fn at_path(
    fs: Option<&ragfs_fs>,
    path: Text,
    body: impl AsyncFnOnce(&dyn FileSystem, &FsPath) -> Result,
) -> ragfs_result {
    guard(|| block_on(body(&*usable(fs)?.fs, &parse_path(path, "path")?)))
}

fn parse_path(path: Text, name: &str) -> Result<FsPath> {
    let not_utf8 = |_| Failure::new(ragfs_result::InvalidPath, format_args!("{name} isn't UTF-8"));
    Ok(FsPath::new(str::from_utf8(required(path.bytes(), name)?).map_err(not_utf8)?)?)
}

fn utf8<'a>(text: Text<'a>, name: &str) -> Result<&'a str> {
    let not_utf8 = |_| Failure::invalid(format_args!("{name} isn't UTF-8"));
    str::from_utf8(required(text.bytes(), name)?).map_err(not_utf8)
}
