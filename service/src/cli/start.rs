//! `ragfs start`.

use std::path::PathBuf;

use crate::config::Config;
use crate::error::Fatal;
use crate::{Shell, allocator, logging, server};

#[derive(clap::Args)]
pub(super) struct Sources {
    /// A TOML file. RAGFS_CONFIG_* variables override it. With none, the
    /// defaults serve 127.0.0.1:7654 from .ragfs/.
    #[arg(short, long, value_name = "FILE")]
    config_file: Option<PathBuf>,
}

pub(super) fn run<S: Shell>(sources: &Sources) -> Result<(), Fatal> {
    let config = Config::load(sources.config_file.as_deref(), std::env::vars_os())?;
    allocator::return_large_buffers();
    S::check().map_err(Fatal::Shell)?;
    logging::init(&config.telemetry);
    server::run::<S>(&config)
}
