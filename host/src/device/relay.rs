//! Threads that each drive a ring, for readers on any other threads.

use std::os::fd::OwnedFd;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::{fmt, io};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

use super::{DiskRead, Ring};
use crate::lock::thread_number;
use crate::pool::spawn_unpinned;

/// The kernel takes so long to map a larger read's buffer that it would hold up the others.
const MAX_READ: usize = 128 << 10;

/// Submitting a read takes the kernel longer than all else in a get, but few get only from disk.
const CORES_PER_RING: usize = 4;

/// Each thread starts at its first read, and ends when this is dropped.
pub(crate) struct Relay(Box<[OnceLock<Option<Driven>>]>);

type Driven = (Ring, Arc<Bell>);

struct Bell {
    fd: OwnedFd,
    is_over: AtomicBool,
}

impl Relay {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self((0..cores.div_ceil(CORES_PER_RING)).map(|_| OnceLock::new()).collect())
    }

    /// `None` if the read is large, or there can be no ring.
    pub fn ring_for(&self, read: &DiskRead) -> Option<&Ring> {
        if read.range.len() > MAX_READ {
            return None;
        }
        let driven = self.0[thread_number() % self.0.len()].get_or_init(|| start().ok());
        driven.as_ref().map(|(ring, _)| ring)
    }
}

fn start() -> io::Result<Driven> {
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
        for (_, bell) in self.0.iter_mut().filter_map(OnceLock::take).flatten() {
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
