//! The `[telemetry]` section.

use std::path::PathBuf;
use std::time::Duration;

use hyper::Uri;

use super::{Config, ConfigError};

/// Where logs, traces and metrics go. Each filter is valid `RUST_LOG` syntax, and `None` means `info`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Telemetry {
    /// Which logs go to standard error.
    pub stderr_filter: Option<String>,
    /// Which logs go to files.
    pub file_filter: Option<String>,
    /// The directory of those files, if there are to be any.
    pub file_dir: Option<PathBuf>,
    /// How many of them are kept, if not all.
    pub max_files: Option<usize>,
    /// Which logs go to a collector.
    pub logs_filter: Option<String>,
    /// The collector of logs.
    pub logs_endpoint: Option<Uri>,
    /// Which logs of a request become events of its span.
    pub capture_log_filter: Option<String>,
    /// The collector of traces.
    pub traces_endpoint: Option<Uri>,
    /// The collector of metrics.
    pub metrics_endpoint: Option<Uri>,
    /// How often metrics are sent, if not every 30 s.
    pub push_interval: Option<Duration>,
}

impl Config {
    /// Refuses a section that doesn't say where its output goes.
    pub(super) fn check_telemetry(&self) -> Result<(), ConfigError> {
        const ENDPOINT: (&str, &str) = ("otlp_endpoint", "http://127.0.0.1:4317");
        for (section, (key, example)) in [
            ("telemetry.logs.file", ("dir", "logs")),
            ("telemetry.logs.opentelemetry", ENDPOINT),
            ("telemetry.traces.opentelemetry", ENDPOINT),
            ("telemetry.metrics.opentelemetry", ENDPOINT),
        ] {
            if self.is_set(section) && !self.is_set(&format!("{section}.{key}")) {
                return Err(
                    self.error(section, format!("{key} is missing; add {key} = {example:?}"))
                );
            }
        }
        Ok(())
    }
}
