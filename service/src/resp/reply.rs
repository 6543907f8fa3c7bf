//! Replies, in RESP2 and RESP3.

use std::borrow::Cow;
use std::fmt::Display;

use bytes::Bytes;

/// How much of a client's text an error quotes.
pub(super) const QUOTED_BYTES: usize = 128;

pub(super) type Outcome<'a> = Result<Reply<'a>, Error>;

pub(super) enum Reply<'a> {
    Ok,
    Status(&'static str),
    Nil,
    Integer(i64),
    Bulk(&'a [u8]),
    Value(Bytes),
    /// For people to read.
    Text(String),
    Array(Vec<Reply<'a>>),
    Map(Vec<(&'static str, Reply<'a>)>),
}

/// An error's line, which starts with its code.
#[derive(Clone, Debug)]
pub(super) struct Error(Cow<'static, str>);

impl Error {
    pub const SYNTAX: Self = Self::fixed("ERR syntax error");

    pub const fn fixed(line: &'static str) -> Self {
        Self(Cow::Borrowed(line))
    }

    /// Line ends become spaces, so that a client's text can't pass for another reply.
    pub fn line(line: impl Display) -> Self {
        Self(line.to_string().replace(['\r', '\n'], " ").into())
    }

    pub fn new(cause: impl Display) -> Self {
        Self::line(format_args!("ERR {cause}"))
    }

    pub fn protocol(cause: impl Display) -> Self {
        Self::new(format_args!("Protocol error: {cause}"))
    }

    pub fn arity(command: impl Display) -> Self {
        Self::new(format_args!("wrong number of arguments for '{command}' command"))
    }

    pub fn push(&self, out: &mut Vec<u8>) {
        push_line(out, b'-', &self.0);
    }
}

impl From<ragfs_host::Error> for Error {
    fn from(error: ragfs_host::Error) -> Self {
        Self::new(error)
    }
}

/// The start of a client's text, for an error.
pub(super) fn quote(word: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&word[..word.len().min(QUOTED_BYTES)])
}

impl Reply<'_> {
    pub fn string(text: impl Display) -> Self {
        Self::Value(text.to_string().into())
    }

    pub fn value(value: Option<Bytes>) -> Self {
        value.map_or(Self::Nil, Self::Value)
    }

    pub fn flag(is_so: bool) -> Self {
        Self::Integer(is_so.into())
    }

    pub fn push(&self, out: &mut Vec<u8>, is_resp3: bool) {
        match self {
            Self::Ok => out.extend_from_slice(b"+OK\r\n"),
            Self::Status(status) => push_line(out, b'+', status),
            Self::Nil if is_resp3 => out.extend_from_slice(b"_\r\n"),
            Self::Nil => out.extend_from_slice(b"$-1\r\n"),
            Self::Integer(number) => push_number(out, b':', *number),
            Self::Bulk(bytes) => push_bulk(out, bytes),
            Self::Value(bytes) => push_bulk(out, bytes),
            Self::Text(text) if is_resp3 => {
                push_line(out, b'=', &format!("{}\r\ntxt:{text}", text.len() + 4));
            }
            Self::Text(text) => push_bulk(out, text.as_bytes()),
            Self::Array(items) => {
                push_number(out, b'*', items.len());
                items.iter().for_each(|item| item.push(out, is_resp3));
            }
            Self::Map(pairs) => {
                let (kind, per_pair) = if is_resp3 { (b'%', 1) } else { (b'*', 2) };
                push_number(out, kind, pairs.len() * per_pair);
                for (name, value) in pairs {
                    push_bulk(out, name.as_bytes());
                    value.push(out, is_resp3);
                }
            }
        }
    }
}

#[inline]
pub(super) fn push_bulk(out: &mut Vec<u8>, bytes: &[u8]) {
    push_number(out, b'$', bytes.len());
    out.extend_from_slice(bytes);
    out.extend_from_slice(b"\r\n");
}

#[inline]
pub(super) fn push_number(out: &mut Vec<u8>, kind: u8, number: impl itoa::Integer) {
    push_line(out, kind, itoa::Buffer::new().format(number));
}

#[inline]
fn push_line(out: &mut Vec<u8>, kind: u8, text: &str) {
    out.push(kind);
    out.extend_from_slice(text.as_bytes());
    out.extend_from_slice(b"\r\n");
}
