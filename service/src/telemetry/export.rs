//! Sends each signal to its collector, and makes light of one that is away.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_lite::FutureExt;
use futures_lite::future::block_on;
use hyper::Uri;
use ragfs_providers::SideRuntime;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tonic::Status;
use tonic::transport::{Channel, Endpoint};

use super::otlp::Source;

pub(super) const THREAD: &str = "ragfs-otlp";
const EXPORT_DEADLINE: Duration = Duration::from_secs(5);
const FLUSH_DEADLINE: Duration = Duration::from_secs(2);
/// How often a collector that is away is looked for.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);

/// Logs, traces or metrics.
pub(super) trait Signal: Send + Sync + 'static {
    const NAME: &str;

    /// The time between exports.
    fn interval(&self) -> Duration;

    /// Starts or stops the gathering of what is exported.
    fn set_wanted(&self, _is_wanted: bool) {}

    /// Sends what there is. A probe makes a request even if there is nothing.
    fn export(
        &self,
        channel: Channel,
        source: &Source,
        is_probe: bool,
    ) -> impl Future<Output = Result<(), Status>> + Send;
}

/// A task for each signal, on one side thread. Dropping it flushes them.
pub(super) struct Exporters {
    runtime: SideRuntime,
    source: Arc<Source>,
    collectors: HashMap<Uri, Arc<Collector>>,
    /// Each task holds a receiver until it has flushed.
    stop: watch::Sender<()>,
}

struct Collector {
    url: Uri,
    channel: Channel,
    /// The signals whose last export failed. They share one warning.
    failing: AtomicUsize,
}

impl Exporters {
    pub fn start(source: Source) -> io::Result<Self> {
        let (runtime, stop) = (SideRuntime::start(THREAD)?, watch::Sender::new(()));
        Ok(Self { runtime, source: source.into(), collectors: HashMap::new(), stop })
    }

    pub fn add(&mut self, url: &Uri, signal: impl Signal) {
        let _entered = self.runtime.handle().enter();
        let collector = self.collectors.entry(url.clone()).or_insert_with(|| {
            let endpoint = Endpoint::from(url.clone()).connect_timeout(EXPORT_DEADLINE);
            // Pings end a connection whose far end has vanished, so that the next one is tried.
            let channel = endpoint.http2_keep_alive_interval(EXPORT_DEADLINE).connect_lazy();
            Arc::new(Collector { url: url.clone(), channel, failing: 0.into() })
        });
        tokio::spawn(run(signal, collector.clone(), self.source.clone(), self.stop.subscribe()));
    }
}

impl Drop for Exporters {
    fn drop(&mut self) {
        self.stop.send_replace(());
        block_on(self.stop.closed().or(self.runtime.sleep(FLUSH_DEADLINE)));
    }
}

async fn run<T: Signal>(
    signal: T,
    collector: Arc<Collector>,
    source: Arc<Source>,
    mut stop: watch::Receiver<()>,
) {
    let export = |is_probe| {
        let export = signal.export(collector.channel.clone(), &source, is_probe);
        async move {
            let late = |_| Status::deadline_exceeded("it did not answer in time");
            timeout(EXPORT_DEADLINE, export).await.map_err(late)?
        }
    };
    let mut outcome = export(true).await;
    loop {
        if let Err(status) = &outcome {
            signal.set_wanted(false);
            collector.note_failure(T::NAME, status);
            let is_back = async {
                loop {
                    sleep(RETRY_INTERVAL).await;
                    if export(true).await.is_ok() {
                        return true;
                    }
                }
            };
            let is_stopped = async {
                _ = stop.changed().await;
                false
            };
            if !is_back.or(is_stopped).await {
                return;
            }
            signal.set_wanted(true);
            collector.note_recovery();
        }
        let is_stopping = timeout(signal.interval(), stop.changed()).await.is_ok();
        outcome = export(false).await;
        if is_stopping {
            return;
        }
    }
}

impl Collector {
    fn note_failure(&self, signal: &str, status: &Status) {
        if self.failing.fetch_add(1, Ordering::Relaxed) == 0 {
            let root = std::iter::successors(status.source(), |&error| error.source()).last();
            let cause = root.map_or(status.to_string(), |error| error.to_string());
            let url = &self.url;
            tracing::warn!(signal, cause, "dropping telemetry until the collector {url} takes it");
        }
    }

    fn note_recovery(&self) {
        if self.failing.fetch_sub(1, Ordering::Relaxed) == 1 {
            tracing::info!("the collector {} takes telemetry again", self.url);
        }
    }
}
