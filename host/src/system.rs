//! Facts about the machine.

use std::time::{SystemTime, UNIX_EPOCH};

use ragfs_core::Millis;
use rustix::time::{ClockId, clock_gettime};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The memory of the machine, or of this process's cgroup if that is less.
pub fn memory_limit() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        let only_us = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only_us, false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let limits = [cgroup, system.cgroup_limits()].into_iter().flatten();
    let limits = limits.map(|limits| limits.total_memory).chain([system.total_memory()]);
    // What can't be read, as without `/proc` or a free descriptor, is given as 0.
    limits.filter(|&limit| limit > 0).min().unwrap_or(u64::MAX)
}

/// Tells this boot of the machine from every other. 0 is unknown.
pub(crate) fn boot_id() -> u128 {
    if cfg!(target_os = "linux") {
        let uuid = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        u128::from_str_radix(&uuid.trim().replace('-', ""), 16).unwrap_or(0)
    } else {
        System::boot_time().map_or(0, u128::from)
    }
}

/// The wall clock as it was at the start, moved on by a clock that nobody sets.
pub(crate) struct Clock {
    wall_at_start: Millis,
    uptime_at_start: Millis,
}

impl Clock {
    pub fn start() -> Self {
        let wall = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { wall_at_start: wall.as_millis() as Millis, uptime_at_start: uptime() }
    }

    pub fn now(&self) -> Millis {
        self.wall_at_start + (uptime() - self.uptime_at_start)
    }
}

/// The milliseconds since the machine started, with the time that it was suspended.
pub fn uptime() -> Millis {
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as Millis * 1_000 + time.tv_nsec as Millis / 1_000_000
}
