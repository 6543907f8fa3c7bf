//! A connection to another node's data port, upgraded to RESP, and a worker's idle ones.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_lite::future::poll_once;
use socket2::{Domain, Socket, Type};

use super::input::Input;
use super::memory::{SHORT_WAIT, Share};
use super::reply::{Error, Outcome, Reply};
use super::wire::Wire;
use super::{End, PROTOCOL, frame};
use crate::Shell;
use crate::server::Node;

/// The most links that a worker keeps while it has no use for them.
const MAX_IDLE: usize = 256;

pub(super) struct Link<S: Shell> {
    pub addr: SocketAddr,
    pub wire: Wire<S>,
    input: Input,
}

/// A worker's idle links, oldest first. None of them owes a reply.
pub(crate) struct Links<S: Shell>(RefCell<VecDeque<Link<S>>>);

impl<S: Shell> Default for Links<S> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<S: Shell> Links<S> {
    /// A link that is open, as far as can be told without sending on it.
    pub(super) async fn take(&self, node: &Node, addr: SocketAddr) -> Result<Link<S>, End> {
        while let Some(mut link) = self.newest(addr) {
            if poll_once(link.input.read(&mut link.wire)).await.is_none() {
                return Ok(link);
            }
        }
        Link::open(node, addr).await
    }

    pub(super) fn put_back(&self, link: Link<S>) {
        let mut idle = self.0.borrow_mut();
        if idle.len() == MAX_IDLE {
            idle.pop_front();
        }
        idle.push_back(link);
    }

    fn newest(&self, addr: SocketAddr) -> Option<Link<S>> {
        let mut idle = self.0.borrow_mut();
        let at = idle.iter().rposition(|link| link.addr == addr)?;
        idle.remove(at)
    }
}

impl<S: Shell> Link<S> {
    async fn open(node: &Node, addr: SocketAddr) -> Result<Self, End> {
        let stream = connect(addr).and_then(S::adopt).map_err(|_| End::Gone)?;
        let mut link =
            Self { addr, wire: Wire::new(stream, Rc::default(), node), input: Input::new(node) };
        let token = node.token.as_ref();
        let bearer = token.map(|token| format!("authorization: Bearer {}\r\n", token.expose()));
        _ = write!(
            link.wire.out,
            "GET / HTTP/1.1\r\nhost: {addr}\r\nconnection: upgrade\r\nupgrade: {PROTOCOL}\r\n{}\r\n",
            bearer.unwrap_or_default()
        );
        if !link.line(|line| line.starts_with(b"HTTP/1.1 101 ")).await? {
            return Err(End::Gone);
        }
        while !link.line(<[u8]>::is_empty).await? {}
        Ok(link)
    }

    /// The next reply, which is never an array. After an `Err` the link is out of step.
    pub async fn receive(&mut self, node: &Node) -> Result<Outcome<'static>, End> {
        let parse = |line: &[u8]| match line {
            b"+OK" => Ok(Ok(Reply::Ok)),
            b"$-1" => Ok(Ok(Reply::Nil)),
            [b':', digits @ ..] => Ok(frame::integer(digits).map(Reply::Integer)),
            [b'-', error @ ..] => Ok(Err(Error::line(String::from_utf8_lossy(error)))),
            [b'$', digits @ ..] => Err(frame::integer(digits).ok()),
            _ => Err(None),
        };
        match self.line(parse).await? {
            Ok(outcome) => Ok(outcome),
            Err(len) => {
                let len = len.and_then(|len| u32::try_from(len).ok()).ok_or(End::Gone)?;
                Ok(Ok(Reply::Value(self.value(node, len as usize).await?)))
            }
        }
    }

    async fn value(&mut self, node: &Node, len: usize) -> Result<Bytes, End> {
        let mut share = Share::of(&node.downloads);
        share.cover::<S>(len, SHORT_WAIT).await.map_err(End::Fault)?;
        let (mut value, mut filled) = (vec![0; len], len.min(self.input.bytes().len()));
        value[..filled].copy_from_slice(&self.input.bytes()[..filled]);
        self.input.consume(filled);
        while filled < len {
            filled += self.wire.read(&mut value[filled..]).await?;
        }
        self.line(|_| ()).await?;
        Ok(share.hold(value.into()))
    }

    async fn line<T>(&mut self, parse: impl FnOnce(&[u8]) -> T) -> Result<T, End> {
        let len = self.input.line(&mut self.wire).await?;
        let parsed = parse(self.input.bytes()[..len].trim_ascii_end());
        self.input.consume(len);
        Ok(parsed)
    }
}

/// Begins to connect. The first write waits for the outcome.
fn connect(addr: SocketAddr) -> io::Result<std::net::TcpStream> {
    let socket = Socket::new(Domain::for_address(addr), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    // A write that was given up on must not be delivered later, over a newer one.
    socket.set_linger(Some(Duration::ZERO))?;
    match socket.connect(&addr.into()) {
        Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
        _ => Ok(socket.into()),
    }
}
