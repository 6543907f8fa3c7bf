//! The main thread: it accepts connections, and spreads them over the workers.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use ragfs_host::RELEASE_WAIT;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use socket2::{Domain, Socket, TcpKeepalive, Type};

use super::{Node, Workers};
use crate::budget::Budget;
use crate::http::{TOO_MANY_CONNECTIONS, TOO_MANY_CONNECTIONS_JSON};
use crate::resp;

const BACKLOG: i32 = 4096;
const KEEPALIVE: Duration = Duration::from_secs(300);
const RETRY_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Port {
    Data,
    Control,
    Files,
    Resp,
}

pub(super) struct Listener {
    port: Port,
    socket: TcpListener,
    pub addr: SocketAddr,
}

impl Listener {
    pub fn bind(port: Port, addr: SocketAddr) -> io::Result<Self> {
        patiently(|| Self::bind_now(port, addr))
    }

    /// The control port, and the same number over UDP for gossip.
    pub fn bind_control(addr: SocketAddr) -> io::Result<(Self, UdpSocket)> {
        patiently(|| {
            let listener = Self::bind_now(Port::Control, addr)?;
            let in_udp = |error: io::Error| io::Error::new(error.kind(), format!("UDP: {error}"));
            let gossip = UdpSocket::bind(listener.addr).map_err(in_udp)?;
            Ok((listener, gossip))
        })
    }

    fn bind_now(port: Port, addr: SocketAddr) -> io::Result<Self> {
        let socket = listen(addr)?;
        Ok(Self { port, addr: socket.local_addr()?, socket })
    }

    fn accept(&self, node: &Node, workers: &Workers) -> io::Result<()> {
        let (socket, _) = self.socket.accept()?;
        let (budget, refusal) = match self.port {
            Port::Data => (&node.data_connections, TOO_MANY_CONNECTIONS),
            Port::Control => (&node.ctrl_connections, TOO_MANY_CONNECTIONS),
            Port::Files => (&node.data_connections, TOO_MANY_CONNECTIONS_JSON),
            Port::Resp => (&node.data_connections, resp::TOO_MANY_CONNECTIONS),
        };
        // A socket that can't be set up has already lost its client.
        if socket.set_nonblocking(true).and_then(|()| socket.set_nodelay(true)).is_ok() {
            match Budget::try_take(budget.clone(), 1) {
                Some(permit) => workers.hand_over(self.port, socket, permit),
                None => turn_away(socket, refusal),
            }
        }
        Ok(())
    }
}

/// Waits a little for a port that a dying process still has.
fn patiently<T>(bind: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let deadline = Instant::now() + RELEASE_WAIT;
    loop {
        match bind() {
            Err(error) if error.kind() == ErrorKind::AddrInUse && Instant::now() < deadline => {
                thread::sleep(RETRY_PAUSE);
            }
            outcome => return outcome,
        }
    }
}

fn listen(addr: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(addr), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    // Otherwise the kernel queues megabytes, and a slow reader looks stalled until they are gone.
    #[cfg(target_os = "linux")]
    socket.set_tcp_notsent_lowat(128 << 10)?;
    // A RESP connection may idle for ever, so only this ends one whose client's machine is gone.
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
    socket.bind(&addr.into())?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

fn turn_away(mut socket: TcpStream, refusal: &str) {
    // Closing on an unread request would reset the connection, and lose the reply.
    _ = socket.read(&mut [0; 4096]);
    _ = socket.write(refusal.as_bytes());
}

/// Becomes readable on SIGTERM, SIGINT or SIGHUP, or when a worker ends.
pub(super) struct StopSignal {
    reader: UnixStream,
    writer: UnixStream,
}

/// Raises the signal when it is dropped.
pub(super) struct StopOnDrop(UnixStream);

impl StopSignal {
    pub fn register() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        writer.set_nonblocking(true)?;
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
        }
        Ok(Self { reader, writer })
    }

    pub fn on_drop(&self) -> io::Result<StopOnDrop> {
        self.writer.try_clone().map(StopOnDrop)
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        _ = self.0.write(&[0]);
    }
}

/// Accepts until the signal.
pub(super) fn until_stopped(
    listeners: &[Listener],
    stop: &StopSignal,
    node: &Node,
    workers: &Workers,
) -> io::Result<()> {
    let sockets = listeners.iter().map(|listener| PollFd::new(&listener.socket, PollFlags::IN));
    let mut fds: Vec<_> = sockets.chain([PollFd::new(&stop.reader, PollFlags::IN)]).collect();
    let mut was_failing = false;
    loop {
        retry_on_intr(|| poll(&mut fds, None))?;
        if !fds[listeners.len()].revents().is_empty() {
            return Ok(());
        }
        for (listener, _) in listeners.iter().zip(&fds).filter(|(_, fd)| !fd.revents().is_empty()) {
            match listener.accept(node, workers) {
                Ok(()) => was_failing = false,
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::WouldBlock | ErrorKind::ConnectionAborted
                    ) => {}
                // Most likely out of descriptors. The client waits in the backlog.
                Err(error) => {
                    if !std::mem::replace(&mut was_failing, true) {
                        tracing::warn!(
                            "cannot accept on {}, and will keep trying: {error}",
                            listener.addr
                        );
                    }
                    thread::sleep(RETRY_PAUSE);
                }
            }
        }
    }
}
