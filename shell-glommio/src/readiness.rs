//! Which sockets are ready, from one epoll that glommio waits for.
//!
//! glommio's own sockets arm an io_uring poll for each request, and each of
//! those interrupts the core when it fires. That cost a third of the rate.

use std::cell::{OnceCell, RefCell};
use std::io;
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use glommio::io::PollableFd;
use mio::net::TcpStream;
use mio::{Events, Interest, Registry, Token};
use slab::Slab;

const EVENTS_PER_TURN: usize = 1024;

thread_local! {
    static SOCKETS: OnceCell<Rc<Sockets>> = const { OnceCell::new() };
}

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

/// What is known of one direction of one socket.
enum State {
    MayBeReady,
    /// Known to be blocked until the next event.
    Blocked(Option<Waker>),
    /// The peer has hung up, so nothing blocks any more, and no more events come.
    Closed,
}

struct Sockets {
    registry: Registry,
    states: RefCell<Slab<[State; 2]>>,
}

/// One socket's place in its thread's epoll.
pub struct Readiness {
    sockets: Rc<Sockets>,
    key: usize,
}

impl Readiness {
    /// Opens this thread's epoll, as by its first client there may be no descriptor left.
    pub fn prepare() -> io::Result<()> {
        Sockets::of_this_thread().map(drop)
    }

    pub fn register(socket: &mut TcpStream) -> io::Result<Self> {
        let sockets = Sockets::of_this_thread()?;
        let key = sockets.states.borrow_mut().insert([State::MayBeReady, State::MayBeReady]);
        let this = Self { sockets, key };
        this.sockets.registry.register(
            socket,
            Token(key),
            Interest::READABLE | Interest::WRITABLE,
        )?;
        Ok(this)
    }

    /// Tries `transfer` unless it is known to block. It returns the bytes moved,
    /// and fewer than `wanted` show that the next try would block.
    pub fn poll(
        &self,
        cx: &Context,
        direction: Direction,
        wanted: usize,
        transfer: impl FnOnce() -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let state = &mut self.sockets.states.borrow_mut()[self.key][direction as usize];
        if let State::Blocked(waker) = state {
            waker.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
            return Poll::Pending;
        }
        match transfer() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                *state = State::Blocked(Some(cx.waker().clone()));
                Poll::Pending
            }
            Ok(len) if 0 < len && len < wanted && matches!(state, State::MayBeReady) => {
                *state = State::Blocked(None);
                Poll::Ready(Ok(len))
            }
            outcome => Poll::Ready(outcome),
        }
    }
}

impl Drop for Readiness {
    fn drop(&mut self) {
        // Closing the socket takes it out of the epoll.
        self.sockets.states.borrow_mut().remove(self.key);
    }
}

impl Sockets {
    fn of_this_thread() -> io::Result<Rc<Self>> {
        SOCKETS.with(|cell| {
            if let Some(sockets) = cell.get() {
                return Ok(sockets.clone());
            }
            let epoll = mio::Poll::new()?;
            let sockets = Rc::new(Self {
                registry: epoll.registry().try_clone()?,
                states: RefCell::default(),
            });
            let readable = PollableFd::new(epoll.as_raw_fd())?;
            glommio::spawn_local(sockets.clone().deliver(epoll, readable)).detach();
            Ok(cell.get_or_init(|| sockets).clone())
        })
    }

    async fn deliver(self: Rc<Self>, mut epoll: mio::Poll, fd: PollableFd<i32>) {
        let mut events = Events::with_capacity(EVENTS_PER_TURN);
        loop {
            // Even under load each turn goes through glommio, which runs its timers then.
            if fd.readable().await.is_err()
                || epoll.poll(&mut events, Some(Duration::ZERO)).is_err()
            {
                continue;
            }
            let mut states = self.states.borrow_mut();
            for event in &events {
                let Some([read, write]) = states.get_mut(event.token().0) else { continue };
                read.update(event.is_readable(), event.is_read_closed() || event.is_error());
                write.update(event.is_writable(), event.is_write_closed() || event.is_error());
            }
        }
    }
}

impl State {
    fn update(&mut self, is_ready: bool, is_closed: bool) {
        if is_ready || is_closed {
            let next = if is_closed { Self::Closed } else { Self::MayBeReady };
            if let Self::Blocked(Some(waker)) = std::mem::replace(self, next) {
                waker.wake();
            }
        }
    }
}
