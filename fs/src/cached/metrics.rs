//! What the cache has done.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use ragfs_host::{Histogram, Latency};

/// Declares each counter once: its variant, its field, and its help.
macro_rules! counters {
    ($($variant:ident $field:ident $help:literal,)+) => {
        #[derive(Clone, Copy)]
        pub(super) enum Counter { $($variant),+ }

        const COUNTERS: usize = [$(Counter::$variant),+].len();

        /// Counts since the cache was made.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct CacheMetrics {
            $(#[doc = $help] pub $field: u64,)+
            latencies: [Latency; OPERATIONS.len()],
        }

        impl CacheMetrics {
            /// Each counter's name, help and value.
            pub fn counters(&self) -> impl Iterator<Item = (&'static str, &'static str, u64)> + use<> {
                [$((stringify!($field), $help, self.$field)),+].into_iter()
            }
        }

        impl Recorder {
            pub fn snapshot(&self) -> CacheMetrics {
                CacheMetrics {
                    $($field: self.counters[Counter::$variant as usize].load(Relaxed),)+
                    latencies: self.timings.each_ref().map(Histogram::snapshot),
                }
            }
        }
    };
}

counters! {
    Hits hits "Reads and listings answered from the provider.",
    Misses misses "Reads and listings that the provider had no current version of.",
    Bypasses bypasses "Reads and listings that passed the cache by.",
    StaleGenerations stale_generations "Misses for which the provider had a version that wasn't current.",
    Revalidations revalidations "Hits that needed a check of a remote backend.",
    InvalidObjects invalid_objects "Objects from the provider that were damaged, or not the one asked for.",
    AnswersFromListings answers_from_listings "Stats and missing paths answered from a cached listing.",
    GetFailures get_failures "Gets that the provider failed.",
    PutFailures put_failures "Puts that the provider failed or refused.",
    DeleteFailures delete_failures "Deletes that the provider failed.",
    ProviderCallsSkipped provider_calls_skipped "Calls not made, as the provider kept failing.",
    InflightLeaders inflight_leaders "Misses that read the backend.",
    InflightFollowers inflight_followers "Misses that waited for another's read.",
    InflightBackendSaved inflight_backend_saved "Reads of the backend that this saved.",
    BackendFallbackBytes backend_fallback_bytes "Bytes of files that came from the backend.",
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Get,
    Put,
    Delete,
}

const OPERATIONS: [(&str, Counter); 3] = [
    ("get", Counter::GetFailures),
    ("put", Counter::PutFailures),
    ("delete", Counter::DeleteFailures),
];

impl CacheMetrics {
    /// The latency of the provider's `get`, `put` and `delete`, by those names. A batch is one call.
    pub fn latencies(&self) -> impl Iterator<Item = (&'static str, &Latency)> {
        OPERATIONS.iter().map(|(name, _)| *name).zip(&self.latencies)
    }
}

#[derive(Default)]
pub(super) struct Recorder {
    counters: [AtomicU64; COUNTERS],
    timings: [Histogram; OPERATIONS.len()],
}

impl Recorder {
    pub fn count(&self, counter: Counter) {
        self.add(counter, 1);
    }

    pub fn add(&self, counter: Counter, amount: u64) {
        self.counters[counter as usize].fetch_add(amount, Relaxed);
    }

    pub fn time(&self, operation: Operation, took: Duration, has_succeeded: bool) {
        self.timings[operation as usize].record(took);
        if !has_succeeded {
            self.count(OPERATIONS[operation as usize].1);
        }
    }
}
