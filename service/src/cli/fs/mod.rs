//! `ragfs fs`: a client of a running server's file API, so that there stays one writer.

mod args;
mod client;
mod commands;
mod print;
mod progress;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use self::args::Action;
pub(super) use self::args::FsArgs;
use self::client::Client;
use self::commands::Session;
use self::print::Output;
use super::sources::find_toml;
use crate::config::Config;

/// Why a command ended early, or without success.
enum Stop {
    /// Whoever read the output has had enough.
    PipeClosed,
    NoMatch,
    /// Its errors have been shown.
    Reported,
    Failed(String),
}

impl Stop {
    fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }
}

pub(super) fn run(program: &'static str, args: FsArgs) -> ExitCode {
    let failure = if matches!(args.action, Action::Grep(_)) { 2 } else { 1 };
    match carry_out(program, args) {
        Ok(()) | Err(Stop::PipeClosed) => ExitCode::SUCCESS,
        Err(Stop::NoMatch | Stop::Reported) => ExitCode::FAILURE,
        Err(Stop::Failed(cause)) => {
            warn(program, &cause);
            ExitCode::from(failure)
        }
    }
}

fn carry_out(program: &'static str, args: FsArgs) -> Result<(), Stop> {
    let file = find_toml(args.config_file.as_deref());
    let config = Config::load(file.as_deref(), std::env::vars_os()).map_err(Stop::failed)?;
    let client = Client::new(args.url.as_deref(), &config)?;
    let mut session = Session { program, client, out: Output::new(), json: args.json };
    let outcome = session.run(args.action);
    outcome.and(session.out.flush())
}

fn warn(program: &str, message: &str) {
    _ = writeln!(io::stderr(), "{program}: {}", print::escape(message));
}
