//! `ragfs start`.

use super::sources::Sources;
use crate::error::Fatal;
use crate::{Shell, allocator, logging, server};

pub(super) fn run<S: Shell>(sources: &Sources) -> Result<(), Fatal> {
    let config = sources.load_server()?;
    let files = sources.load_files().map_err(|error| Fatal::Command(error.to_string()))?;
    if let Some(files) = &files {
        sources.check_apart(&config, files)?;
    }
    allocator::return_large_buffers();
    S::check().map_err(Fatal::Shell)?;
    logging::init(&config.telemetry);
    for path in sources.found() {
        tracing::info!("using {path:?}");
    }
    server::run::<S>(&config, files.as_ref())
}
