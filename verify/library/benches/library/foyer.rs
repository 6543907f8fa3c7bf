//! foyer, set to use S3-FIFO and to write every put through, as ragfs does.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foyer::{
    BlockEngineConfig, DeviceBuilder, FsDeviceBuilder, HybridCache, HybridCachePolicy,
    IoEngineConfig, S3FifoConfig, UringIoEngineConfig,
};
use ragfs_host::Bytes;

use crate::rows::{Cache, DEPTH, Key, Room};

/// It silently drops what doesn't fit its buffers, so a put waits once there is half of this.
const BUFFER: usize = 128 << 20;
const PAGE: u64 = 4096;

pub struct Foyer {
    cache: HybridCache<u128, Bytes>,
    unwritten: AtomicUsize,
}

impl Cache for Foyer {
    const NAME: &'static str = "foyer";

    async fn open(dir: &Path, room: Room) -> Self {
        let disk = room.disk(|len| (len + 64).next_multiple_of(PAGE));
        let device = FsDeviceBuilder::new(dir).with_capacity(disk as usize).with_direct(true);
        let engine = BlockEngineConfig::new(device.build().unwrap())
            .with_buffer_pool_size(BUFFER)
            .with_submit_queue_size_threshold(BUFFER);
        let uring: Box<dyn IoEngineConfig> =
            UringIoEngineConfig::new().with_io_depth(DEPTH).boxed();
        let builder = HybridCache::builder()
            .with_policy(HybridCachePolicy::WriteOnInsertion)
            .memory(room.ram as usize)
            .with_eviction_config(S3FifoConfig::default())
            .with_weighter(|_: &u128, value: &Bytes| value.len())
            .storage()
            .with_engine_config(engine)
            .with_io_engine_config(uring);
        Self { cache: builder.build().await.unwrap(), unwritten: AtomicUsize::new(0) }
    }

    async fn get(&self, key: &Key, look: impl Fn(&[u8]) -> bool) -> Option<bool> {
        self.cache.get(&u128::from_le_bytes(*key)).await.unwrap().map(|entry| look(entry.value()))
    }

    async fn put(&self, key: &Key, value: &[u8]) -> bool {
        if self.unwritten.fetch_add(value.len() + PAGE as usize, Relaxed) > BUFFER / 2 {
            self.settle().await;
        }
        self.cache.insert(u128::from_le_bytes(*key), Bytes::copy_from_slice(value));
        true
    }

    async fn settle(&self) {
        self.cache.storage().wait().await;
        self.unwritten.store(0, Relaxed);
    }

    async fn close(self) {
        self.cache.close().await.unwrap();
    }
}
