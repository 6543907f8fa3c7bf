//! The table of commands.

mod keys;
mod server;
mod session;

use std::fmt::Write;

pub(super) use self::session::{NO_AUTH, Session};
use super::frame::Args;
use super::op::{Expiry, Op, Set};
use super::reply::{Error, Outcome, QUOTED_BYTES, quote};
use super::tally::Tally;

/// The most arguments of a command that isn't about keys, whose reply may grow with them.
const MAX_SESSION_ARGS: usize = 64;

pub(super) struct Command {
    pub name: &'static str,
    /// Its words with its name, as Redis counts them: a negative number means at least that many.
    arity: i8,
    access: Access,
    run: Run,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Reads,
    Writes,
    /// It touches no key.
    Neither,
    /// Nor does it need `AUTH` first.
    Open,
}

type Parsed<'a> = Result<(&'a [u8], Op<'a>), Error>;

#[derive(Clone, Copy)]
pub(super) enum Run {
    /// An operation on one key.
    Key(for<'a> fn(Args<'a>) -> Parsed<'a>),
    /// This operation on each key. A `Set` takes its value from after the key.
    Keys(Op<'static>),
    Session(for<'a> fn(&mut Session, Args<'a>) -> Outcome<'a>),
    Count,
    Flush,
}

const MSET: Op =
    Op::Set(Set { value: &[], expiry: Expiry::Never, must_exist: None, returns_old: false });

/// The most common come first.
#[rustfmt::skip]
pub(super) static COMMANDS: [Command; 30] = {
    use {Access::*, Run::*};
    const fn command(name: &'static str, arity: i8, access: Access, run: Run) -> Command {
        Command { name, arity, access, run }
    }
    [
        command("get", 2, Reads, Key(|mut args| Ok((args.word(), Op::Get)))),
        command("set", -3, Writes, Key(keys::set)),
        command("mget", -2, Reads, Keys(Op::Get)),
        command("del", -2, Writes, Keys(Op::Delete)),
        command("mset", -3, Writes, Keys(MSET)),
        command("setex", 4, Writes, Key(|args| keys::setex(args, keys::SECOND, "setex"))),
        command("psetex", 4, Writes, Key(|args| keys::setex(args, 1, "psetex"))),
        command("setnx", 3, Writes, Key(|mut args| Ok((args.word(), Op::SetNx(args.word()))))),
        command("getdel", 2, Writes, Key(|mut args| Ok((args.word(), Op::GetDel)))),
        command("unlink", -2, Writes, Keys(Op::Delete)),
        command("exists", -2, Reads, Keys(Op::Exists)),
        command("strlen", 2, Reads, Key(|mut args| Ok((args.word(), Op::Strlen)))),
        command("expire", -3, Writes, Key(|args| keys::expire(args, keys::SECOND, "expire"))),
        command("pexpire", -3, Writes, Key(|args| keys::expire(args, 1, "pexpire"))),
        command("persist", 2, Writes, Key(|mut args| Ok((args.word(), Op::Persist)))),
        command("ttl", 2, Reads, Key(|mut args| Ok((args.word(), Op::Ttl)))),
        command("pttl", 2, Reads, Key(|mut args| Ok((args.word(), Op::Pttl)))),
        command("dbsize", 1, Reads, Count),
        command("flushall", -1, Writes, Flush),
        command("flushdb", -1, Writes, Flush),
        command("ping", -1, Neither, Session(session::ping)),
        command("echo", 2, Neither, Session(session::echo)),
        command("hello", -1, Open, Session(session::hello)),
        command("auth", -2, Open, Session(session::auth)),
        command("select", 2, Neither, Session(session::select)),
        command("client", -2, Neither, Session(session::client)),
        command("quit", -1, Open, Session(session::quit)),
        command("info", -1, Neither, Session(server::info)),
        command("command", -1, Neither, Session(server::command)),
        command("config", -2, Neither, Session(server::config)),
    ]
};

/// How to run the command, if it exists and this session may run it with these arguments.
#[inline]
pub(super) fn find(
    name: &[u8],
    args: &Args,
    session: &Session,
    tally: &Tally,
) -> Result<&'static Run, Error> {
    let at = position(name).ok_or_else(|| unknown(name, args.clone()))?;
    let command = &COMMANDS[at];
    let (words, least) = (args.len() + 1, usize::from(command.arity.unsigned_abs()));
    if words < least || (command.arity > 0 && words > least) {
        return Err(Error::arity(command.name));
    }
    if !session.is_authenticated && command.access != Access::Open {
        return Err(NO_AUTH);
    }
    if args.len() > MAX_SESSION_ARGS && matches!(command.run, Run::Session(_)) {
        let name = command.name;
        return Err(Error::new(format_args!(
            "'{name}' takes at most {MAX_SESSION_ARGS} arguments"
        )));
    }
    tally.commands[at].add_one();
    Ok(&command.run)
}

#[inline]
fn position(name: &[u8]) -> Option<usize> {
    COMMANDS.iter().position(|command| is(name, command.name))
}

/// Whether a client's word is this keyword, which is in lower case.
#[inline]
fn is(word: &[u8], keyword: &str) -> bool {
    word.len() == keyword.len()
        && word.iter().zip(keyword.bytes()).all(|(byte, lower)| byte.to_ascii_lowercase() == lower)
}

#[cold]
fn unknown(name: &[u8], args: Args) -> Error {
    let mut quoted = String::new();
    for arg in args {
        let Some(room @ 1..) = QUOTED_BYTES.checked_sub(quoted.len()) else { break };
        _ = write!(quoted, "'{}' ", quote(&arg[..arg.len().min(room)]));
    }
    let intro = if quoted.is_empty() { "" } else { ", with args beginning with: " };
    Error::new(format_args!("unknown command '{}'{intro}{quoted}", quote(name)))
}

fn unknown_subcommand(command: &str, name: &[u8]) -> Error {
    Error::new(format_args!("unknown subcommand '{}'. Try {command} HELP.", quote(name)))
}
