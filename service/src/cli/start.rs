//! `ragfs start`.

use super::sources::Sources;
use crate::error::Fatal;
use crate::telemetry::{EXIT, Telemetry};
use crate::{Shell, allocator, engine, server};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The name that labels telemetry and names the log files.
    #[arg(short, long, value_name = "NAME", default_value = "ragfs", value_parser = service_name)]
    service_name: String,
}

pub(super) fn run<S: Shell>(Args { sources, service_name }: &Args) -> Result<(), Fatal> {
    let config = sources.load_server()?;
    let files = sources.load_files().map_err(|error| Fatal::Command(error.to_string()))?;
    if let Some(files) = &files {
        sources.check_apart(&config, files)?;
        engine::check_files(&config, files)?;
    }
    allocator::return_large_buffers();
    S::check().map_err(Fatal::Shell)?;
    let mut telemetry = Telemetry::start(&config, service_name)?;
    for path in sources.found() {
        tracing::info!("using {path:?}");
    }
    server::run::<S>(&config, files.as_ref(), &mut telemetry)
        .inspect_err(|error| tracing::error!(target: EXIT, "{error}"))
}

fn service_name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains(|c: char| c == '/' || c.is_control()) {
        return Err("it names files, so it can't be empty or have a slash or control character");
    }
    Ok(text.to_owned())
}
