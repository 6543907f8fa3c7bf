//! Logs, on standard error.

use tracing_subscriber::EnvFilter;

use crate::config::Telemetry;

pub(crate) fn init(telemetry: &Telemetry) {
    let from_env = std::env::var(EnvFilter::DEFAULT_ENV).ok().filter(|filter| !filter.is_empty());
    let filter = from_env.as_deref().or(telemetry.stderr_filter()).unwrap_or("info");
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(filter))
        .with_writer(std::io::stderr)
        .with_target(false)
        // Otherwise a closed standard error would be reported there, with a panic.
        .log_internal_errors(false)
        .init();
    let ignored = telemetry.ignored_sections();
    if !ignored.is_empty() {
        tracing::warn!("ignoring {}: this build only logs to standard error", ignored.join(", "));
    }
}
