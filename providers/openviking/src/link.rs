//! Calls to the provider, which may fail, hang or panic.

use std::fmt::Display;
use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_lite::FutureExt;
use ragfs_host::uptime;
use ragfs_providers::{CacheProvider, ProviderError, SideRuntime};

/// After a failure the provider is skipped for this many times what the failure took.
const REST_FACTOR: u64 = 4;
const WARNING_GAP_MILLIS: u64 = 60_000;

pub struct Link {
    pub provider: Arc<dyn CacheProvider>,
    pub runtime: SideRuntime,
    pub deadline: Duration,
    rests_until: AtomicU64,
    quiet_until: AtomicU64,
}

impl Link {
    pub fn new(provider: Arc<dyn CacheProvider>, runtime: SideRuntime, deadline: Duration) -> Self {
        Self { provider, runtime, deadline, rests_until: 0.into(), quiet_until: 0.into() }
    }

    /// Runs calls to the provider on the caller's thread, within the deadline.
    pub async fn attempt<T>(
        &self,
        calls: impl Future<Output = Result<T, ProviderError>>,
    ) -> Result<T, ProviderError> {
        let began = uptime();
        if began < self.rests_until.load(Relaxed) {
            return Err(ProviderError::Timeout);
        }
        let calls = async {
            let outcome = AssertUnwindSafe(calls).catch_unwind().await;
            outcome.unwrap_or_else(|_| Err(ProviderError::Unavailable("it has panicked".into())))
        };
        // It is first polled when the calls have to wait, so a hit in RAM sets no timer.
        let expiry = async {
            self.runtime.sleep(self.deadline).await;
            Err(ProviderError::Timeout)
        };
        calls.or(expiry).await.inspect_err(|error| self.note(error, began))
    }

    /// Lets the next attempt through, though the last one failed.
    pub fn end_rest(&self) {
        self.rests_until.store(0, Relaxed);
    }

    /// Writes to stderr, at most once a minute. The host has no log for us.
    pub fn warn(&self, message: impl Display) {
        let now = uptime();
        let next = |until| (now >= until).then_some(now + WARNING_GAP_MILLIS);
        if self.quiet_until.try_update(Relaxed, Relaxed, next).is_ok() {
            _ = writeln!(io::stderr(), "ragfs-openviking: {message}");
        }
    }

    fn note(&self, error: &ProviderError, began: u64) {
        if *error == ProviderError::TooLarge {
            return;
        }
        let now = uptime();
        let took = (now - began).min(self.deadline.as_millis() as u64);
        // Less one, as a failure that took no time may still straddle a tick.
        self.rests_until.fetch_max(now + took.saturating_sub(1) * REST_FACTOR, Relaxed);
        self.warn(format_args!("a call to the {} provider failed: {error}", self.provider.name()));
    }
}
