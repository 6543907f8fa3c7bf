//! The command line, which both binaries share.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::config::Config;
use crate::error::Fatal;
use crate::{Shell, allocator, logging, server, version};

/// A persistent RAM and NVMe cache that is never stale.
#[derive(Parser)]
#[command(version, long_version = version::LONG)]
enum Command {
    /// Serve the cache until SIGTERM or SIGINT.
    Start {
        /// A TOML file. RAGFS_CONFIG_* variables override it. With none, the
        /// defaults serve 127.0.0.1:7654 from .ragfs/.
        #[arg(short, long, value_name = "FILE")]
        config_file: Option<PathBuf>,
    },
}

/// Runs the command that the process was given. Bad usage exits with 2, and any other error with 1.
pub fn main<S: Shell>() -> ExitCode {
    let matches = Command::command().name(S::NAME).get_matches();
    let outcome = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Start { config_file } => start::<S>(config_file.as_deref()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "{}: {error}", S::NAME);
            ExitCode::FAILURE
        }
    }
}

fn start<S: Shell>(config_file: Option<&Path>) -> Result<(), Fatal> {
    let config = Config::load(config_file, std::env::vars_os())?;
    allocator::return_large_buffers();
    S::check().map_err(Fatal::Shell)?;
    logging::init(&config.telemetry);
    server::run::<S>(&config)
}
