//! Logs, traces and metrics, as `docs/telemetry.md` describes them.

mod export;
mod logs;
mod metrics;
mod otlp;
mod queue;
mod traces;

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tracing::Subscriber;
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, fmt};

use self::export::Exporters;
use self::logs::Logs;
use self::metrics::Metrics;
use self::otlp::Source;
pub(crate) use self::traces::Spans;
use self::traces::{CaptureLogs, Traces};
use crate::config::Config;
use crate::error::Fatal;
use crate::server::Node;

/// The target of the error that ends the process, which standard error gets as a plain line.
pub(crate) const EXIT: &str = "ragfs_exit";
const DEFAULT_PUSH_INTERVAL: Duration = Duration::from_secs(30);

/// Dropping it flushes everything.
pub(crate) struct Telemetry<'a> {
    config: &'a Config,
    service_name: &'a str,
    logs: Logs,
    /// Before the files, so that they get what these have to say.
    exporters: Option<Exporters>,
    _files: Option<WorkerGuard>,
}

impl<'a> Telemetry<'a> {
    /// Starts logging. What is meant for a collector waits for [`export`](Self::export).
    pub fn start(config: &'a Config, service_name: &'a str) -> Result<Self, Fatal> {
        let settings = &config.telemetry;
        let files = settings.file_dir.as_deref().map(|dir| {
            open_files(dir, service_name, settings.max_files).map_err(|error| {
                config.error("telemetry.logs.file.dir", format!("cannot log to {dir:?}: {error}"))
            })
        });
        let (writer, files) = files.transpose()?.unzip();
        let logs = Logs::default();
        let to_files = writer.map(|writer| {
            let json = fmt::layer().json().flatten_event(true).with_writer(writer);
            json.with_filter(filter(settings.file_filter.as_deref())).boxed()
        });
        let to_collector = settings
            .logs_endpoint
            .as_ref()
            .map(|_| logs.clone().with_filter(filter(settings.logs_filter.as_deref())).boxed());
        let to_spans = settings.traces_endpoint.as_ref().map(|_| {
            CaptureLogs.with_filter(filter(settings.capture_log_filter.as_deref())).boxed()
        });
        let to_stderr = Some(stderr(settings.stderr_filter.as_deref()).boxed());
        let layers = [to_stderr, to_files, to_collector, to_spans].into_iter().flatten();
        tracing_subscriber::registry().with(Vec::from_iter(layers)).init();
        Ok(Self { config, service_name, logs, exporters: None, _files: files })
    }

    /// A queue for each worker's spans, or none if traces are off.
    pub fn spans(&self, workers: usize) -> Box<[Spans]> {
        let count = self.config.telemetry.traces_endpoint.as_ref().map_or(0, |_| workers);
        (0..count).map(|_| Spans::default()).collect()
    }

    /// Starts sending to the collectors, on a thread that inherits the caller's cores.
    pub fn export(&mut self, node: &Arc<Node>) -> io::Result<()> {
        let settings = &self.config.telemetry;
        let endpoints =
            [&settings.logs_endpoint, &settings.traces_endpoint, &settings.metrics_endpoint];
        if endpoints.iter().all(|endpoint| endpoint.is_none()) {
            return Ok(());
        }
        let source = Source::new(self.service_name, node.cluster.node_id);
        let exporters = self.exporters.insert(Exporters::start(source)?);
        if let Some(endpoint) = &settings.logs_endpoint {
            exporters.add(endpoint, self.logs.clone());
        }
        if let Some(endpoint) = &settings.traces_endpoint {
            exporters.add(endpoint, Traces(node.clone()));
        }
        if let Some(endpoint) = &settings.metrics_endpoint {
            let metrics = Metrics {
                node: node.clone(),
                disk_capacity: self.config.storage.disk_capacity,
                interval: settings.push_interval.unwrap_or(DEFAULT_PUSH_INTERVAL),
                since: SystemTime::now(),
            };
            exporters.add(endpoint, metrics);
        }
        Ok(())
    }
}

fn filter(directives: Option<&str>) -> EnvFilter {
    EnvFilter::new(directives.unwrap_or("info"))
}

fn stderr<S>(configured: Option<&str>) -> impl Layer<S> + Send + Sync + use<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let from_env = std::env::var(EnvFilter::DEFAULT_ENV).ok().filter(|filter| !filter.is_empty());
    let no_exit = format!("{EXIT}=off").parse().expect("it is a directive");
    fmt::layer()
        .with_writer(io::stderr)
        .with_target(false)
        // Otherwise a closed standard error would be reported there, with a panic.
        .log_internal_errors(false)
        .with_filter(filter(from_env.as_deref().or(configured)).add_directive(no_exit))
}

fn open_files(
    dir: &Path,
    service_name: &str,
    max_files: Option<usize>,
) -> io::Result<(NonBlocking, WorkerGuard)> {
    fs::create_dir_all(dir)?;
    let files = RollingFileAppender::builder()
        .rotation(Rotation::HOURLY)
        // Old files are removed by prefix, and the bare name is that of others, such as `ragfs.log`.
        .filename_prefix(format!("{service_name}.json"))
        .filename_suffix("log")
        .max_log_files(max_files.unwrap_or(usize::MAX))
        .build(dir)
        .map_err(io::Error::other)?;
    let writer = NonBlockingBuilder::default().thread_name("ragfs-log-files");
    Ok(writer.buffered_lines_limit(queue::CAPACITY).finish(files))
}
