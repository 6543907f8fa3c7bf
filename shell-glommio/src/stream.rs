//! A socket, as hyper wants it.

#![expect(unsafe_code, reason = "hyper has no safe way to read into its spare room")]

use std::io::{self, IoSlice, Write as _};
use std::net::Shutdown;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::rt::{Read, ReadBufCursor, Write};
use mio::net::TcpStream;
use rustix::net::{RecvFlags, recv};

use crate::readiness::{Direction, Readiness};

pub struct Stream {
    pub socket: TcpStream,
    readiness: Readiness,
}

impl Stream {
    pub fn new(socket: std::net::TcpStream) -> io::Result<Self> {
        let mut socket = TcpStream::from_std(socket);
        Ok(Self { readiness: Readiness::register(&mut socket)?, socket })
    }
}

impl Read for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        mut buf: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        // SAFETY: `recv` writes only initialised bytes there.
        let spare = unsafe { buf.as_mut() };
        let wanted = spare.len();
        let read = || Ok(recv(&self.socket, spare, RecvFlags::empty())?.1);
        let len = ready!(self.readiness.poll(cx, Direction::Read, wanted, read))?;
        // SAFETY: `recv` has initialised that many.
        unsafe { buf.advance(len) };
        Poll::Ready(Ok(()))
    }
}

impl Write for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, buf: &[u8]) -> Poll<io::Result<usize>> {
        // A short write is rare, so it is left to the next try to find the socket full.
        self.readiness.poll(cx, Direction::Write, 0, || (&self.socket).write(buf))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        bufs: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.readiness.poll(cx, Direction::Write, 0, || (&self.socket).write_vectored(bufs))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket.shutdown(Shutdown::Write))
    }
}
