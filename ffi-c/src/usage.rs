//! A store's figures.

use crate::pointers::struct_size;
use crate::result::guard;
use crate::store::usable;
use crate::{ragfs_result, ragfs_store};

/// What a store holds, and what it has done since it opened.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct ragfs_usage {
    /// Set this to `sizeof(ragfs_usage)`. The library sets it to how much it has filled in.
    pub struct_size: usize,
    /// Keys with a value. One that expired counts until it is read or evicted.
    pub entries: u64,
    /// The entries that fit before the oldest are evicted for lack of index.
    pub max_entries: u64,
    /// Entries that are in RAM.
    pub ram_entries: u64,
    /// Their size, with headers.
    pub ram_used_bytes: u64,
    /// The room for them.
    pub ram_capacity_bytes: u64,
    /// The part of the logs in use. A replaced or deleted value counts until its room is reclaimed.
    pub disk_used_bytes: u64,
    /// The size of the logs.
    pub disk_capacity_bytes: u64,
    /// All that has gone into the logs since the last cold start.
    pub appended_bytes: u64,
    /// Gets answered from RAM.
    pub ram_hits: u64,
    /// Gets answered from a log.
    pub disk_hits: u64,
    /// Gets that found nothing.
    pub misses: u64,
    /// Entries dropped from the logs to make room.
    pub evictions: u64,
    /// Bytes of entries that were copied forward instead.
    pub copied_bytes: u64,
    /// Records that failed their checksum.
    pub corruptions: u64,
    /// Writes that the disk refused.
    pub write_errors: u64,
    /// The entries that the open kept from the last run.
    pub recovered_entries: u64,
}

/// Fills in the figures. It works on a closed store too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_store_usage(
    store: Option<&ragfs_store>,
    usage: *mut ragfs_usage,
) -> ragfs_result {
    guard(|| {
        let store = usable(store)?;
        // SAFETY: the caller has set the size.
        unsafe { struct_size(usage, "usage") }?;
        let now = store.usage();
        let figures = ragfs_usage {
            struct_size: size_of::<ragfs_usage>(),
            entries: now.entries,
            max_entries: now.max_entries,
            ram_entries: now.ram_entries,
            ram_used_bytes: now.ram_used_bytes,
            ram_capacity_bytes: now.ram_capacity_bytes,
            disk_used_bytes: now.disk_used_bytes,
            disk_capacity_bytes: now.disk_capacity_bytes,
            appended_bytes: now.appended_bytes,
            ram_hits: now.ram_hits,
            disk_hits: now.disk_hits,
            misses: now.misses,
            evictions: now.evictions,
            copied_bytes: now.copied_bytes,
            corruptions: now.corruptions,
            write_errors: now.write_errors,
            recovered_entries: store.recovery().entries,
        };
        // SAFETY: the caller's struct is at least as long as ours.
        unsafe { usage.write(figures) };
        Ok(())
    })
}
