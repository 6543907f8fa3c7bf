//! A client that has said all that it will, and a shell with no runtime to serve it on.

use std::cell::RefCell;
use std::future::pending;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use hyper::rt::{Read, ReadBufCursor, Write};
use ragfs_host::device::Plain;
use ragfs_service::{Placement, Shell};

pub struct Socket {
    pub requests: Bytes,
    pub replies: Rc<RefCell<Vec<u8>>>,
    /// With one, reads and writes are cut short, or have to wait.
    pub chopper: Option<fastrand::Rng>,
}

impl Socket {
    /// How much of `len` bytes passes now.
    fn poll_len(&mut self, cx: &Context, len: usize) -> Poll<usize> {
        let Some(rng) = &mut self.chopper else { return Poll::Ready(len) };
        if rng.u8(..4) == 0 {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let most = 1 << rng.u32(..=(len | 1).ilog2() + 1);
        Poll::Ready(rng.usize(1..=most).min(len))
    }
}

impl Read for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        mut buf: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        assert!(buf.remaining() > 0, "a read with no room would pass for the end");
        let most = self.requests.len().min(buf.remaining());
        let len = ready!(self.poll_len(cx, most));
        buf.put_slice(&self.requests.split_to(len));
        Poll::Ready(Ok(()))
    }
}

impl Write for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let len = ready!(self.poll_len(cx, bytes.len()));
        allocation_counter::opt_out(|| self.replies.borrow_mut().extend(&bytes[..len]));
        Poll::Ready(Ok(len))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

pub struct Bare;

impl Shell for Bare {
    const NAME: &'static str = "bare";

    type Stream = Socket;
    type Device = Plain;

    /// The rest between two `FLUSHALL`s passes, and no deadline does.
    async fn sleep(duration: Duration) {
        if duration > Duration::from_secs(1) {
            pending::<()>().await;
        }
        std::thread::sleep(duration);
    }

    fn device() -> io::Result<Plain> {
        Ok(Plain)
    }

    /// One that is open and silent, so that the client never seems to have given up.
    fn socket(_: &Socket) -> BorrowedFd<'_> {
        static PAIR: LazyLock<(UnixStream, UnixStream)> = LazyLock::new(|| {
            let pair = UnixStream::pair().expect("there are descriptors");
            pair.0.set_nonblocking(true).expect("it is a socket");
            pair
        });
        PAIR.0.as_fd()
    }

    fn run(_: Placement, _: impl Future<Output = ()>) -> io::Result<()> {
        unreachable!("the caller's thread serves")
    }

    fn spawn(_: impl Future<Output = ()> + 'static) {
        unreachable!("a connection is one task")
    }

    fn adopt(_: std::net::TcpStream) -> io::Result<Socket> {
        unreachable!("there is no other node")
    }
}
