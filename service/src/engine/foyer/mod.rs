//! The foyer crate as an engine that never returns an old value.

mod iops;
mod open;
mod stamps;

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use foyer::HybridCache;
use ragfs_host::{DiskIo, Error, Key, Limited, MAX_KEY_LEN, Usage};

use self::iops::IopsLimit;
pub(crate) use self::open::Plan;
use self::stamps::{Stamp, Stamps};

/// A key's space and length.
const HEADER_BYTES: usize = 16;

pub(crate) struct Foyer {
    /// By a stamp's id: a header, a key and its value.
    cache: HybridCache<u64, Bytes>,
    stamps: Stamps,
    read_iops: IopsLimit,
    max_entry_bytes: usize,
    disk_capacity: u64,
    ram_hits: AtomicU64,
    disk_hits: AtomicU64,
    misses: AtomicU64,
    _lock: File,
}

impl Foyer {
    pub async fn get_up_to(&self, key: Key<'_>, max_len: usize) -> Limited {
        let slot = self.stamps.slot(key);
        let mut tried = None;
        // A put may have replaced the entry meanwhile, which is no reason to miss.
        while let Some(stamp) = slot.get().filter(|&stamp| tried != Some(stamp)) {
            if stamp.value_len > max_len {
                return Limited::Needs(stamp.value_len);
            }
            tried = Some(stamp);
            let Some((entry, hits)) = self.load(stamp.id.get()).await else { continue };
            let after_header = entry.strip_prefix(&header(key));
            let Some(value) = after_header.and_then(|rest| rest.strip_prefix(key.bytes)) else {
                break;
            };
            hits.fetch_add(1, Relaxed);
            return Limited::Got(Some(entry.slice_ref(value)));
        }
        self.misses.fetch_add(1, Relaxed);
        Limited::Got(None)
    }

    pub fn check_put(&self, key_len: usize, value_len: usize) -> Result<(), Error> {
        if key_len > MAX_KEY_LEN {
            return Err(Error::KeyTooLong { len: key_len });
        }
        let max = self.max_entry_bytes - key_len;
        if value_len > max { Err(Error::ValueTooLarge { len: value_len, max }) } else { Ok(()) }
    }

    pub fn put(&self, key: Key, value: &[u8]) -> Result<(), Error> {
        self.check_put(key.bytes.len(), value.len())?;
        let slot = self.stamps.slot(key);
        let stamp = slot.new_stamp(value.len());
        self.cache.insert(stamp.id.get(), [&header(key), key.bytes, value].concat().into());
        self.free(slot.set(stamp));
        Ok(())
    }

    pub fn delete(&self, key: Key) -> Result<(), Error> {
        self.check_put(key.bytes.len(), 0)?;
        self.free(self.stamps.slot(key).take());
        Ok(())
    }

    pub fn usage(&self) -> Usage {
        let (ram, written) = (self.cache.memory(), self.disk_io().written_bytes);
        let mut usage = Usage::default();
        usage.entries = self.stamps.len();
        usage.max_entries = self.stamps.capacity();
        usage.ram_entries = ram.entries() as u64;
        usage.ram_used_bytes = ram.usage() as u64;
        usage.ram_capacity_bytes = ram.capacity() as u64;
        usage.disk_used_bytes = written.min(self.disk_capacity);
        usage.disk_capacity_bytes = self.disk_capacity;
        usage.appended_bytes = written;
        usage.ram_hits = self.ram_hits.load(Relaxed);
        usage.disk_hits = self.disk_hits.load(Relaxed);
        usage.misses = self.misses.load(Relaxed);
        usage
    }

    pub fn disk_io(&self) -> DiskIo {
        let statistics = self.cache.statistics();
        DiskIo {
            reads: statistics.disk_read_ios() as u64,
            read_bytes: statistics.disk_read_bytes() as u64,
            writes: statistics.disk_write_ios() as u64,
            written_bytes: statistics.disk_write_bytes() as u64,
        }
    }

    /// The entry, and the count of its tier's hits. Foyer logs a failed read itself.
    async fn load(&self, id: u64) -> Option<(Bytes, &AtomicU64)> {
        if let Some(entry) = self.cache.memory().get(&id) {
            return Some((entry.value().clone(), &self.ram_hits));
        }
        if !self.read_iops.allows(self.cache.statistics().disk_read_ios()) {
            return None;
        }
        Some((self.cache.get(&id).await.ok()??.value().clone(), &self.disk_hits))
    }

    /// This only makes room: nothing leads to the entry any more.
    fn free(&self, stamp: Option<Stamp>) {
        if let Some(stamp) = stamp {
            self.cache.remove(&stamp.id.get());
        }
    }
}

fn header(key: Key) -> [u8; HEADER_BYTES] {
    (u128::from(key.space) << 64 | key.bytes.len() as u128).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;

    use super::*;
    use crate::config::Config;

    #[test]
    fn a_new_space_has_none_of_the_old_values() {
        let dir = tempfile::tempdir().unwrap();
        let mut config = Config::default();
        config.server.dir = dir.path().into();
        let foyer = Foyer::open(&config).unwrap();
        let key = |space| Key { bytes: b"key", space };
        let get = |space| block_on(foyer.get_up_to(key(space), usize::MAX));
        foyer.put(key(1), b"old").unwrap();
        assert_eq!(get(2), Limited::Got(None));
        foyer.put(key(2), b"new").unwrap();
        assert_eq!(get(1), Limited::Got(Some("old".into())));
        assert_eq!(get(2), Limited::Got(Some("new".into())));
    }
}
