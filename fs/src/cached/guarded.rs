//! The provider, behind a deadline and a circuit breaker. A failed call is just `None`.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_lite::FutureExt;
use ragfs_core::Millis;
use ragfs_providers::{CacheProvider, Object, ProviderError};

use super::Runtime;
use super::metrics::{Counter, Operation, Recorder};

/// After this many failures in a row, the provider is skipped…
const FAILURES_TO_SKIP: u32 = 3;
/// …but for one call in this long.
const RETRY_INTERVAL: Millis = 1_000;

pub(super) struct Guarded {
    provider: Arc<dyn CacheProvider>,
    timeout: Duration,
    runtime: Arc<dyn Runtime>,
    metrics: Arc<Recorder>,
    failures: AtomicU32,
    next_try: AtomicU64,
}

impl Guarded {
    pub fn new(
        provider: Arc<dyn CacheProvider>,
        timeout: Duration,
        runtime: Arc<dyn Runtime>,
        metrics: Arc<Recorder>,
    ) -> Self {
        Self { provider, timeout, runtime, metrics, failures: 0.into(), next_try: 0.into() }
    }

    pub async fn get(&self, key: Bytes) -> Option<Option<Bytes>> {
        self.call(Operation::Get, || self.provider.get(key)).await
    }

    pub async fn get_many(&self, keys: Vec<Bytes>) -> Option<Vec<Option<Bytes>>> {
        let count = keys.len();
        self.call(Operation::Get, || self.provider.get_many(keys))
            .await
            .filter(|values| values.len() == count)
    }

    pub async fn put(&self, object: Object) -> Option<()> {
        self.call(Operation::Put, || self.provider.put(object)).await
    }

    pub async fn put_many(&self, objects: Vec<Object>) -> Option<()> {
        self.call(Operation::Put, || self.provider.put_many(objects)).await
    }

    /// Tries even while the provider is being skipped.
    pub async fn put_many_regardless(&self, objects: Vec<Object>) -> Option<()> {
        self.attempt(Operation::Put, self.provider.put_many(objects)).await
    }

    pub async fn delete_many(&self, keys: Vec<Bytes>) -> Option<()> {
        self.call(Operation::Delete, || self.provider.delete_many(keys)).await
    }

    pub async fn close(&self) {
        // A store syncs its files, which no call's deadline allows for.
        let closed = within(&*self.runtime, 60 * self.timeout, self.provider.close()).await;
        if let Err(error) = closed.unwrap_or(Err(ProviderError::Timeout)) {
            tracing::warn!("cannot close the {} provider: {error}", self.provider.name());
        }
    }

    /// Waits for `work` as long as for a call.
    pub async fn in_time<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        within(&*self.runtime, self.timeout, work).await
    }

    pub fn runtime(&self) -> &dyn Runtime {
        &*self.runtime
    }

    async fn call<T, F>(&self, operation: Operation, call: impl FnOnce() -> F) -> Option<T>
    where
        F: Future<Output = Result<T, ProviderError>>,
    {
        if self.should_skip() {
            self.metrics.count(Counter::ProviderCallsSkipped);
            return None;
        }
        self.attempt(operation, call()).await
    }

    async fn attempt<T>(
        &self,
        operation: Operation,
        call: impl Future<Output = Result<T, ProviderError>>,
    ) -> Option<T> {
        let began = Instant::now();
        let outcome = self.in_time(call).await.unwrap_or(Err(ProviderError::Timeout));
        self.metrics.time(operation, began.elapsed(), outcome.is_ok());
        match &outcome {
            Ok(_) | Err(ProviderError::TooLarge) => self.note_answer(),
            // A call that the close overtook.
            Err(ProviderError::Closed) => {}
            Err(error) => self.note_failure(error),
        }
        outcome.ok()
    }

    fn should_skip(&self) -> bool {
        let claim_try =
            |at| Some(self.runtime.now()).filter(|&now| now >= at).map(|now| now + RETRY_INTERVAL);
        self.failures.load(Relaxed) >= FAILURES_TO_SKIP
            && self.next_try.fetch_update(Relaxed, Relaxed, claim_try).is_err()
    }

    fn note_answer(&self) {
        // Loaded first, so that hits on all cores don't write one cache line.
        if self.failures.load(Relaxed) > 0 && self.failures.swap(0, Relaxed) >= FAILURES_TO_SKIP {
            tracing::info!("the {} provider answers again", self.provider.name());
        }
    }

    fn note_failure(&self, error: &ProviderError) {
        self.next_try.store(self.runtime.now() + RETRY_INTERVAL, Relaxed);
        let before =
            self.failures.fetch_update(Relaxed, Relaxed, |failures| failures.checked_add(1));
        if before == Ok(FAILURES_TO_SKIP - 1) {
            tracing::warn!(
                "reading from the backend until the {} provider is back: {error}",
                self.provider.name()
            );
        }
    }
}

/// Waits for `work`, for at most `limit`. One that is ready at once costs no timer.
pub(super) async fn within<T>(
    runtime: &dyn Runtime,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut work = pin!(work);
    let mut timer = None;
    poll_fn(|cx| match work.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => timer.get_or_insert_with(|| runtime.sleep(limit)).poll(cx).map(|()| None),
    })
    .await
}
