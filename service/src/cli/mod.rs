//! The command line, which both binaries share.

mod cache;
mod doctor;
mod fs;
mod init;
mod output;
mod remote;
mod sources;
mod start;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use self::output::Output;
use self::sources::Sources;
use crate::{Shell, version};

/// A persistent RAM and NVMe cache that is never stale.
#[derive(Parser)]
#[command(version, long_version = version::LONG)]
enum Command {
    /// Serve the cache until SIGTERM or SIGINT.
    Start(start::Args),
    /// Write starting configs to ~/.ragfs/. One that exists is kept.
    Init,
    /// Try all that `start` needs, and say how to fix what fails. It changes nothing.
    Doctor(Sources),
    #[command(flatten)]
    Cache(cache::Action),
    /// Work with the files of a running server.
    Fs(fs::FsArgs),
    /// Print a script that completes these commands in a shell.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process was given. Bad usage exits with 2, and any other error with 1.
pub fn main<S: Shell>() -> ExitCode {
    let matches = Command::command().name(S::NAME).get_matches();
    let outcome = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Start(args) => start::run::<S>(&args),
        Command::Init => init::run::<S>(),
        Command::Doctor(sources) => doctor::run::<S>(&sources),
        Command::Cache(action) => return cache::run(S::NAME, action),
        Command::Fs(args) => return fs::run(S::NAME, args),
        Command::Completions { shell } => return complete(S::NAME, shell),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "{}: {error}", S::NAME);
            ExitCode::FAILURE
        }
    }
}

fn complete(program: &str, shell: clap_complete::Shell) -> ExitCode {
    // The generator panics if a write fails, so it isn't given the pipe.
    let (mut script, mut out) = (Vec::new(), Output::new());
    clap_complete::generate(shell, &mut Command::command(), program, &mut script);
    output::finish(program, out.bytes(&script).and_then(|()| out.flush()), 1)
}
