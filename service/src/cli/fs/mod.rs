//! `ragfs fs`: a client of a running server's file API, so that there stays one writer.

mod args;
mod client;
mod commands;
mod print;
mod progress;

use std::process::ExitCode;

use self::args::Action;
pub(super) use self::args::FsArgs;
use self::client::Client;
use self::commands::Session;
use super::output::{Output, Stop, finish};
use super::remote::FILES;

pub(super) fn run(program: &'static str, args: FsArgs) -> ExitCode {
    let failure = if matches!(args.action, Action::Grep(_)) { 2 } else { 1 };
    finish(program, carry_out(program, args), failure)
}

fn carry_out(program: &'static str, args: FsArgs) -> Result<(), Stop> {
    let client = Client::new(FILES.find(args.url.as_deref(), args.config_file.as_deref())?);
    let mut session = Session { program, client, out: Output::new(), json: args.json };
    let outcome = session.run(args.action);
    outcome.and(session.out.flush())
}
