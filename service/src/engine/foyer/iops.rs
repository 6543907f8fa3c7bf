//! The throttle's limits on I/Os a second.
//!
//! Foyer counts the I/Os, but rounds its quota towards zero at each look. That forgives one I/O
//! a look, so that its own limit lets about every second one through, however low it is.

use std::sync::Arc;
use std::time::Instant;

use foyer::{Statistics, StorageFilterCondition, StorageFilterResult};
use parking_lot::Mutex;

/// A token bucket that holds one second's worth.
#[derive(Debug)]
pub(super) struct IopsLimit(Option<Mutex<Quota>>);

#[derive(Debug)]
struct Quota {
    per_second: f64,
    left: f64,
    counted: usize,
    at: Instant,
}

impl IopsLimit {
    pub fn new(per_second: Option<usize>) -> Self {
        Self(per_second.map(|rate| {
            let per_second = rate as f64;
            Mutex::new(Quota { per_second, left: per_second, counted: 0, at: Instant::now() })
        }))
    }

    /// Whether there is room for another I/O, with `done` of them since the start.
    pub fn allows(&self, done: usize) -> bool {
        let Some(mut quota) = self.0.as_ref().map(Mutex::lock) else { return true };
        let now = Instant::now();
        let earned = (now - quota.at).as_secs_f64() * quota.per_second;
        let spent = done.saturating_sub(quota.counted);
        quota.left = (quota.left + earned).min(quota.per_second) - spent as f64;
        (quota.counted, quota.at) = (quota.counted + spent, now);
        quota.left >= 1.0
    }
}

impl StorageFilterCondition for IopsLimit {
    fn filter(&self, statistics: &Arc<Statistics>, _: u64, _: usize) -> StorageFilterResult {
        if self.allows(statistics.disk_write_ios()) {
            StorageFilterResult::Admit
        } else {
            StorageFilterResult::Reject
        }
    }
}
