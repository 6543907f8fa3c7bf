//! The choice of engine, and foyer's settings.

use super::{Config, ConfigError};

const THROTTLE: &str = "storage.foyer.disk_throttle";
const LEGACY_THROTTLE: &str = "storage.disk_throttle";

/// What `storage.engine` names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EngineName {
    /// The native store, under the name of Percas's default engine.
    #[default]
    Cache2,
    /// The foyer crate.
    #[cfg(feature = "foyer")]
    Foyer,
}

/// Limits on foyer's disk, for each second. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DiskThrottle {
    /// Reads.
    pub read_iops: Option<usize>,
    /// Writes.
    pub write_iops: Option<usize>,
    /// Bytes read.
    pub read_throughput: Option<usize>,
    /// Bytes written.
    pub write_throughput: Option<usize>,
    pub(super) counts_by_size: Option<bool>,
    pub(super) size: Option<usize>,
}

impl DiskThrottle {
    /// Percas's limits for when none are set.
    pub fn for_this_machine() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (iops, throughput) = (10_000 * cores, 187_500_000 * cores);
        Self {
            read_iops: Some(iops / 4 * 3),
            write_iops: Some(iops / 4),
            read_throughput: Some(throughput / 4 * 3),
            write_throughput: Some(throughput / 4),
            ..Self::default()
        }
    }

    /// The bytes that count as one I/O. With `None`, each I/O counts once.
    pub fn io_size(&self) -> Option<usize> {
        self.size.filter(|_| self.counts_by_size == Some(true))
    }
}

impl Config {
    pub(super) fn throttle(&mut self) -> &mut DiskThrottle {
        self.storage.disk_throttle.get_or_insert_default()
    }

    pub(super) fn check_throttle(&self) -> Result<(), ConfigError> {
        let refuse = |section, message: &str| Err(self.error(section, message));
        let section = match (self.is_set(THROTTLE), self.is_set(LEGACY_THROTTLE)) {
            (false, false) => return Ok(()),
            (true, false) => THROTTLE,
            (true, true) => {
                return refuse(LEGACY_THROTTLE, &format!("{THROTTLE} is set too; keep only that"));
            }
            (false, true) if self.storage.engine == EngineName::Cache2 => {
                let advice = format!("remove it, or move it to {THROTTLE}");
                return refuse(
                    LEGACY_THROTTLE,
                    &format!("the cache2 engine has no throttle; {advice}"),
                );
            }
            (false, true) => LEGACY_THROTTLE,
        };
        match self.storage.disk_throttle.unwrap_or_default() {
            DiskThrottle { counts_by_size: None, .. } => {
                refuse(section, r#"iops_counter is missing; add iops_counter.mode = "per_io""#)
            }
            DiskThrottle { counts_by_size: Some(true), size: None, .. } => {
                refuse(section, r#""per_io_size" needs a size; add iops_counter.size = 4096"#)
            }
            _ => Ok(()),
        }
    }
}
