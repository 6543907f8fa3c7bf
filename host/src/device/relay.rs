//! A thread that drives a ring for readers on any other threads.

use std::os::fd::OwnedFd;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::{fmt, io};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

use super::{DiskRead, Ring};
use crate::pool::spawn_unpinned;

/// The kernel takes so long to map a larger read's buffer that it would hold up the others.
const MAX_READ: usize = 128 << 10;

/// Starts at the first read, and ends when it is dropped.
#[derive(Default)]
pub(crate) struct Relay(OnceLock<Option<(Ring, Arc<Bell>)>>);

struct Bell {
    fd: OwnedFd,
    is_over: AtomicBool,
}

impl Relay {
    /// `None` if the read is large, or there can be no ring.
    pub fn ring_for(&self, read: &DiskRead) -> Option<&Ring> {
        let started = (read.range.len() <= MAX_READ).then(|| self.0.get_or_init(|| start().ok()));
        started?.as_ref().map(|(ring, _)| ring)
    }
}

fn start() -> io::Result<(Ring, Arc<Bell>)> {
    let fd = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
    let shared = (Ring::new()?, Arc::new(Bell { fd, is_over: AtomicBool::new(false) }));
    let (ring, bell) = shared.clone();
    spawn_unpinned("ragfs-reads", move || drive(&ring, &bell))?;
    Ok(shared)
}

fn drive(ring: &Ring, bell: &Arc<Bell>) {
    let (waker, mut driver) = (Waker::from(bell.clone()), pin!(ring.drive(|_| Poll::Pending)));
    while !bell.is_over.load(Ordering::Acquire) {
        _ = driver.as_mut().poll(&mut Context::from_waker(&waker));
        let mut fds = [PollFd::new(&bell.fd, PollFlags::IN), PollFd::new(ring, PollFlags::IN)];
        if poll(&mut fds, None).is_ok() && !fds[0].revents().is_empty() {
            _ = rustix::io::read(&bell.fd, &mut [0; 8]);
        }
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        _ = rustix::io::write(&self.fd, &1_u64.to_ne_bytes());
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((_, bell)) = self.0.take().flatten() {
            bell.is_over.store(true, Ordering::Release);
            bell.wake();
        }
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Relay").finish_non_exhaustive()
    }
}
