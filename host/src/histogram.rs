//! How long calls have taken, for whoever serves a store and reports on it.

use std::iter::Sum;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const BOUNDS_MICROS: [u64; 14] = [
    10, 50, 100, 500, 1_000, 5_000, 10_000, 20_000, 50_000, 100_000, 200_000, 500_000, 1_000_000,
    5_000_000,
];
const BUCKETS: usize = BOUNDS_MICROS.len() + 1;

/// Counts durations, from any thread, with no lock.
#[derive(Debug, Default)]
pub struct Histogram {
    nanos: AtomicU64,
    counts: [AtomicU64; BUCKETS],
}

/// What a [`Histogram`] held at one time. Several add up with `sum`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    /// All the calls' time.
    pub sum: Duration,
    counts: [u64; BUCKETS],
}

impl Histogram {
    /// Counts one call.
    #[inline]
    pub fn record(&self, took: Duration) {
        let nanos = took.as_nanos() as u64;
        self.nanos.fetch_add(nanos, Relaxed);
        self.counts[BOUNDS_MICROS.iter().take_while(|&bound| bound * 1_000 < nanos).count()]
            .fetch_add(1, Relaxed);
    }

    /// The calls so far.
    pub fn snapshot(&self) -> Latency {
        let counts = self.counts.each_ref().map(|count| count.load(Relaxed));
        Latency { sum: Duration::from_nanos(self.nanos.load(Relaxed)), counts }
    }
}

impl Latency {
    /// The number of calls.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Each bucket's upper bound in seconds, and the calls in that bucket alone. The last bound is infinite.
    pub fn buckets(&self) -> Vec<(f64, u64)> {
        let bounds = BOUNDS_MICROS.iter().map(|&bound| bound as f64 / 1e6).chain([f64::INFINITY]);
        bounds.zip(self.counts).collect()
    }
}

impl Sum for Latency {
    fn sum<I: Iterator<Item = Self>>(latencies: I) -> Self {
        latencies.fold(Self::default(), |all, one| Self {
            sum: all.sum + one.sum,
            counts: std::array::from_fn(|at| all.counts[at] + one.counts[at]),
        })
    }
}
