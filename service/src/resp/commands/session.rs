//! The commands about the connection itself.

use std::sync::atomic::Ordering;

use bytes::Bytes;

use super::server::REDIS_VERSION;
use super::{is, unknown_subcommand};
use crate::resp::Caller;
use crate::resp::frame::{Args, integer};
use crate::resp::reply::{Error, Outcome, Reply, quote};
use crate::server::Node;

pub(in crate::resp) const NO_AUTH: Error = Error::fixed("NOAUTH Authentication required.");
/// The only user.
const USER: &[u8] = b"default";
const MAX_NAME_BYTES: usize = 1024;

pub(in crate::resp) struct Session<'a> {
    pub(super) node: &'a Node,
    id: i64,
    name: Option<Bytes>,
    pub is_authenticated: bool,
    pub is_resp3: bool,
    pub has_quit: bool,
}

impl<'a> Session<'a> {
    pub fn new(node: &'a Node, caller: Caller) -> Self {
        let id = node.resp.last_client_id.fetch_add(1, Ordering::Relaxed) + 1;
        let is_authenticated = node.token.is_none() || caller == Caller::Node;
        Self { node, id, name: None, is_authenticated, is_resp3: false, has_quit: false }
    }

    fn authenticate(&mut self, user: &[u8], password: &[u8]) -> Result<(), Error> {
        if user != USER || self.node.token.as_ref().is_some_and(|token| !token.is(password)) {
            return Err(Error::fixed(
                "WRONGPASS invalid username-password pair or user is disabled.",
            ));
        }
        self.is_authenticated = true;
        Ok(())
    }
}

pub(super) fn ping<'a>(_: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    match args.len() {
        0 => Ok(Reply::Status("PONG")),
        1 => Ok(Reply::Bulk(args.word())),
        _ => Err(Error::arity("ping")),
    }
}

pub(super) fn echo<'a>(_: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    Ok(Reply::Bulk(args.word()))
}

pub(super) fn quit<'a>(session: &mut Session, _: Args<'a>) -> Outcome<'a> {
    session.has_quit = true;
    Ok(Reply::Ok)
}

pub(super) fn select<'a>(_: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    match integer(args.word())? {
        0 => Ok(Reply::Ok),
        _ => Err(Error::new("DB index is out of range")),
    }
}

pub(super) fn auth<'a>(session: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    let user = match args.len() {
        1 if session.node.token.is_none() => {
            return Err(Error::new(
                "AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        1 => USER,
        2 => args.word(),
        _ => return Err(Error::SYNTAX),
    };
    session.authenticate(user, args.word()).map(|()| Reply::Ok)
}

pub(super) fn hello<'a>(session: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    let is_resp3 = match args.next().map(integer) {
        None => session.is_resp3,
        Some(Ok(version @ (2 | 3))) => version == 3,
        Some(Ok(_)) => return Err(Error::fixed("NOPROTO unsupported protocol version")),
        Some(Err(_)) => {
            return Err(Error::new("Protocol version is not an integer or out of range"));
        }
    };
    let (mut login, mut new_name) = (None, None);
    while let Some(option) = args.next() {
        if is(option, "auth") && args.len() >= 2 {
            login = Some((args.word(), args.word()));
        } else if is(option, "setname") && args.len() >= 1 {
            new_name = Some(name(args.word())?);
        } else {
            return Err(Error::new(format_args!(
                "Syntax error in HELLO option '{}'",
                quote(option)
            )));
        }
    }
    if let Some((user, password)) = login {
        session.authenticate(user, password)?;
    }
    if !session.is_authenticated {
        return Err(Error::fixed(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the \
             HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and \
             select the RESP protocol version at the same time",
        ));
    }
    session.name = new_name.unwrap_or(session.name.take());
    session.is_resp3 = is_resp3;
    Ok(Reply::Map(vec![
        ("server", Reply::Bulk(b"redis")),
        ("version", Reply::Bulk(REDIS_VERSION.as_bytes())),
        ("proto", Reply::Integer(2 + i64::from(is_resp3))),
        ("id", Reply::Integer(session.id)),
        ("mode", Reply::Bulk(b"standalone")),
        ("role", Reply::Bulk(b"master")),
        ("modules", Reply::Array(Vec::new())),
    ]))
}

pub(super) fn client<'a>(session: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    let word = args.word();
    let known = ["id", "getname", "setname", "setinfo", "info", "help"];
    let subcommand = known.into_iter().find(|name| is(word, name));
    match (subcommand.ok_or_else(|| unknown_subcommand("CLIENT", word))?, args.len()) {
        ("id", 0) => Ok(Reply::Integer(session.id)),
        ("getname", 0) => Ok(Reply::value(session.name.clone())),
        ("setname", 1) => {
            session.name = name(args.word())?;
            Ok(Reply::Ok)
        }
        ("setinfo", 2) => match args.word() {
            what if is(what, "lib-name") || is(what, "lib-ver") => Ok(Reply::Ok),
            what => Err(Error::new(format_args!("Unrecognized option '{}'", quote(what)))),
        },
        ("info", 0) => {
            let name = String::from_utf8_lossy(session.name.as_deref().unwrap_or_default());
            let (id, resp) = (session.id, 2 + u8::from(session.is_resp3));
            Ok(Reply::Text(format!("id={id} name={name} db=0 user=default resp={resp}\n")))
        }
        ("help", 0) => Ok(Reply::Array(known.map(Reply::Status).into())),
        (subcommand, _) => Err(Error::arity(format_args!("client|{subcommand}"))),
    }
}

/// An empty name is none.
fn name(word: &[u8]) -> Result<Option<Bytes>, Error> {
    if word.len() > MAX_NAME_BYTES {
        return Err(Error::new(format_args!("a client's name has at most {MAX_NAME_BYTES} bytes")));
    }
    if !word.iter().all(u8::is_ascii_graphic) {
        return Err(Error::new(
            "Client names cannot contain spaces, newlines or special characters.",
        ));
    }
    Ok((!word.is_empty()).then(|| Bytes::copy_from_slice(word)))
}
