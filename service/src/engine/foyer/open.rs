//! Divides the budgets among foyer's parts, and starts it cold.

use std::fs::{self, DirBuilder};
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use bytes::Bytes;
use bytesize::{ByteSize, GIB, MIB};
use foyer::{
    BlockEngineConfig, DeviceBuilder, FsDeviceBuilder, HybridCache, IopsCounter,
    PsyncIoEngineConfig, RecoverMode, StorageFilter, Throttle,
};
use ragfs_host::{OpenError, check};
use tokio::runtime::Builder;

use super::Foyer;
use super::iops::IopsLimit;
use super::stamps::Stamps;
use crate::config::{Config, ConfigError, DiskThrottle};
use crate::engine::claim::{FOYER, claim};
use crate::error::Fatal;
use crate::server::store_options;

const DIR: &str = "ragfs.foyer";
const PAGE: u64 = 4096;
const MIN_DISK: u64 = 16 * MIB;
const MIN_MEMORY: u64 = 32 * MIB;
/// A key takes up to a fifth of this, in our table and foyer's index.
const MEMORY_PER_KEY: u64 = 512;
/// What foyer needs to keep an entry in RAM, beside its bytes.
const RAM_OVERHEAD: usize = 160;

/// Sizes that are known to work.
pub(crate) struct Plan {
    dir: PathBuf,
    disk: u64,
    memory: u64,
}

impl Plan {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let (disk, memory) = (config.storage.disk_capacity, store_options(config).memory_budget());
        let refuse = |key, given, verdict, bound| {
            let (given, bound) = (ByteSize(given), ByteSize(bound));
            Err(config.error(key, format!("{given} is too {verdict} is {bound}")))
        };
        let (too_small, machine) = ("small: foyer's minimum", ragfs_host::memory_limit());
        if disk < MIN_DISK {
            return refuse("storage.disk_capacity", disk, too_small, MIN_DISK);
        }
        if memory < MIN_MEMORY {
            return refuse("storage.memory_capacity", memory, too_small, MIN_MEMORY);
        }
        if memory > machine {
            let verdict = "large: all that the machine or cgroup has";
            return refuse("storage.memory_capacity", memory, verdict, machine);
        }
        Ok(Self { dir: config.data_dir().join(DIR), disk, memory })
    }

    /// The size of foyer's files, if there is room for them.
    pub fn check_room(&self) -> Result<u64, OpenError> {
        check::room_to_refill(&self.dir, self.disk).map(|()| self.disk)
    }

    /// Foyer evicts a block at a time, and keeps a file open for each.
    fn block(&self) -> u64 {
        (self.disk / 16).min(32 * MIB).max(self.disk / 512).min(GIB) / PAGE * PAGE
    }

    /// Foyer has two write buffers, and we let as much again queue for them.
    fn buffer(&self) -> u64 {
        self.block().min(self.memory / 16) / PAGE * PAGE
    }

    fn start(
        &self,
        throttle: DiskThrottle,
        is_direct: bool,
    ) -> io::Result<HybridCache<u64, Bytes>> {
        if self.dir.exists() {
            fs::remove_dir_all(&self.dir)?;
        }
        DirBuilder::new().mode(0o700).create(&self.dir)?;
        let device = FsDeviceBuilder::new(&self.dir).with_capacity(self.disk as usize);
        let device = device.with_throttle(Throttle {
            read_throughput: throttle.read_throughput.and_then(NonZeroUsize::new),
            write_throughput: throttle.write_throughput.and_then(NonZeroUsize::new),
            iops_counter: throttle.io_size().map_or(IopsCounter::PerIo, IopsCounter::per_io_size),
            ..Throttle::new()
        });
        #[cfg(target_os = "linux")]
        let device = device.with_direct(is_direct);
        let write_iops = IopsLimit::new(throttle.write_iops);
        let engine = BlockEngineConfig::new(device.build().map_err(io::Error::other)?)
            .with_block_size(self.block() as usize)
            .with_buffer_pool_size(self.buffer() as usize)
            .with_submit_queue_size_threshold(2 * self.buffer() as usize)
            .with_admission_filter(StorageFilter::new().with_condition(write_iops));

        // Its threads descend from this one, and not from a worker that is pinned to a core.
        let runtime = Builder::new_multi_thread()
            .thread_name("ragfs-foyer")
            .max_blocking_threads(32)
            .enable_time()
            .build()?;
        let handle = runtime.handle().clone();
        let cache = HybridCache::builder()
            .with_flush_on_close(false)
            .memory(self.memory as usize / 2)
            .with_weighter(|_: &u64, entry: &Bytes| entry.len() + RAM_OVERHEAD)
            .storage()
            .with_engine_config(engine)
            .with_io_engine_config(PsyncIoEngineConfig::new())
            .with_recover_mode(RecoverMode::None)
            .with_spawner(runtime.into());
        handle.block_on(cache.build()).map_err(io::Error::other)
    }
}

impl Foyer {
    pub fn open(config: &Config) -> Result<Self, Fatal> {
        let (plan, data_dir) = (Plan::new(config)?, config.data_dir());
        let lock = ragfs_host::lock_directory(&data_dir).map_err(Fatal::Store)?;
        plan.check_room().map_err(Fatal::Store)?;
        let throttle = config.storage.disk_throttle.unwrap_or_else(DiskThrottle::for_this_machine);
        let is_direct = check::direct_io(&data_dir).is_ok();
        let cache = plan
            .start(throttle, is_direct)
            .map_err(Fatal::io(format!("start foyer in {}", plan.dir.display())))?;
        claim(&data_dir, FOYER).map_err(Fatal::io(format!("claim {}", data_dir.display())))?;
        let io = if is_direct { "direct" } else { "buffered" };
        tracing::info!(dir = %plan.dir.display(), %io, "the foyer engine starts cold");
        Ok(Self {
            cache,
            stamps: Stamps::new((plan.memory / MEMORY_PER_KEY) as usize),
            read_iops: IopsLimit::new(throttle.read_iops),
            // A block starts with a page of index, and an entry with headers.
            max_entry_bytes: (plan.buffer() - 2 * PAGE) as usize,
            disk_capacity: plan.disk,
            ram_hits: 0.into(),
            disk_hits: 0.into(),
            misses: 0.into(),
            _lock: lock,
        })
    }
}
