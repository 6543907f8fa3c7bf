//! What a store is opened with.

use std::path::PathBuf;

use ragfs_core::{Capacities, Plan, SizeError};

use crate::system;

const MIB: u64 = 1 << 20;

/// Where a store keeps its data, and how much. Sizes are in bytes.
///
/// ```
/// let mut options = ragfs_host::Options::new("cache");
/// options.disk_capacity = 100 << 30;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The directory, which is made if it is missing. With `None` the store is all in RAM.
    pub data_dir: Option<PathBuf>,
    /// The size of all of the store's files: 512 MiB unless set.
    pub disk_capacity: u64,
    /// All of the store's memory: unless set, 1 GiB or half of what the machine
    /// or cgroup has, whichever is less.
    pub memory_capacity: Option<u64>,
    /// The RAM tier's part of that: unless set, half, up to 256 MiB. 0 turns it off.
    pub l1_capacity: Option<u64>,
    /// The most that a key, its value and 32 bytes may have together: 32 MiB unless set.
    pub region_size: u64,
    /// The number of logs, each with a thread that writes it: 4 unless set.
    pub append_shards: usize,
}

impl Options {
    /// The defaults, with the data in `data_dir`.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self { data_dir: Some(data_dir.into()), ..Self::in_memory() }
    }

    /// The defaults for a store with no files, whose RAM tier has all of its memory.
    pub fn in_memory() -> Self {
        Self {
            data_dir: None,
            disk_capacity: 512 * MIB,
            memory_capacity: None,
            l1_capacity: None,
            region_size: 32 * MIB,
            append_shards: 4,
        }
    }

    /// `memory_capacity`, or its default on this machine.
    pub fn memory_budget(&self) -> u64 {
        self.memory_capacity.unwrap_or_else(|| (1024 * MIB).min(system::memory_limit() / 2))
    }

    pub(crate) fn plan(&self) -> Result<Plan, SizeError> {
        let (given, most) = (self.memory_budget(), system::memory_limit());
        let plan = Plan::new(&Capacities {
            disk_capacity: self.data_dir.is_some().then_some(self.disk_capacity),
            memory_capacity: given,
            l1_capacity: self.l1_capacity,
            region_size: self.region_size,
            append_shards: self.append_shards,
        })?;
        // Pages are only taken as they fill, so otherwise this would fail much later.
        if plan.table_bytes() > most {
            return Err(SizeError::TooLarge { setting: "memory_capacity", given, most });
        }
        Ok(plan)
    }
}
