//! What a store is opened with.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

use parking_lot::Mutex;
use ragfs_host::Options;

use crate::pointers::required;
use crate::result::{Failure, guard};
use crate::{Text, ragfs_result};

/// A store's settings. `ragfs_store_open` checks them.
pub struct ragfs_options(pub(crate) Mutex<Options>);

/// Makes the default settings for a store in `data_dir`, or all in RAM if that is null.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_options_new(
    data_dir: Text,
    options: Option<&mut MaybeUninit<Box<ragfs_options>>>,
) -> ragfs_result {
    guard(|| {
        let defaults = match data_dir.bytes() {
            None => Options::in_memory(),
            Some([]) => return Err(Failure::invalid("data_dir is empty: for no files, pass null")),
            Some(dir) => Options::new(OsStr::from_bytes(dir)),
        };
        required(options, "options")?.write(Box::new(ragfs_options(defaults.into())));
        Ok(())
    })
}

/// Sets the size of all of the store's files. The default is 512 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_options_set_disk_capacity(
    options: Option<&ragfs_options>,
    bytes: u64,
) -> ragfs_result {
    set(options, |options| options.disk_capacity = bytes)
}

/// Sets all of the store's memory. The default is 1 GiB, or half of the machine's if that is less.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_options_set_memory_capacity(
    options: Option<&ragfs_options>,
    bytes: u64,
) -> ragfs_result {
    set(options, |options| options.memory_capacity = Some(bytes))
}

/// Sets the RAM tier's part of that, where 0 turns it off. The default is half, up to 256 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_options_set_l1_capacity(
    options: Option<&ragfs_options>,
    bytes: u64,
) -> ragfs_result {
    set(options, |options| options.l1_capacity = Some(bytes))
}

/// Sets the most that a key, its value and 32 bytes may have together. The default is 32 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_options_set_region_size(
    options: Option<&ragfs_options>,
    bytes: u64,
) -> ragfs_result {
    set(options, |options| options.region_size = bytes)
}

/// Sets the number of logs, each with a thread that writes it. The default is 4.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_options_set_append_shards(
    options: Option<&ragfs_options>,
    count: usize,
) -> ragfs_result {
    set(options, |options| options.append_shards = count)
}

/// Frees the settings. A store that was opened with them doesn't need them.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_options_free(options: Option<Box<ragfs_options>>) {
    drop(options);
}

fn set(options: Option<&ragfs_options>, change: impl FnOnce(&mut Options)) -> ragfs_result {
    guard(|| required(options, "options").map(|options| change(&mut options.0.lock())))
}
