//! Reads through io_uring, for one thread of any runtime that can wait for a descriptor.

#![expect(unsafe_code, reason = "the kernel fills buffers that we promise to keep")]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::{io, mem};

use io_uring::{IoUring, Probe, opcode, types};
use slab::Slab;

use super::{Device, DiskRead, Threads};
use crate::{AlignedBuf, DataFile};

/// The most reads that the kernel has at once. The queues never overflow.
const DEPTH: usize = 256;

/// An io_uring, whose clones share it. A task on the same thread must [`drive`](Self::drive) it.
#[derive(Clone)]
pub struct Ring(Rc<RefCell<Shared>>);

struct Shared {
    uring: IoUring,
    /// An entry is removed only when the kernel is done with its buffer.
    reads: Slab<Read>,
    unsent: VecDeque<usize>,
    in_kernel: usize,
    driver: Option<Waker>,
}

struct Read {
    file: Arc<DataFile>,
    read: DiskRead,
    buf: AlignedBuf,
    state: State,
}

enum State {
    Awaited(Waker),
    Abandoned,
    Done(i32),
}

impl Ring {
    /// Fails if the kernel denies io_uring, or is too old to read with it.
    pub fn new() -> io::Result<Self> {
        // Since Linux 5.19, a completion can wait for our next system call rather than interrupt us.
        let cooperative = IoUring::builder().setup_coop_taskrun().build(DEPTH as u32);
        let uring = cooperative.or_else(|_| IoUring::new(DEPTH as u32))?;
        let mut probe = Probe::new();
        uring.submitter().register_probe(&mut probe)?;
        if !probe.is_supported(opcode::Read::CODE) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let (reads, unsent) = Default::default();
        Ok(Self(Rc::new(RefCell::new(Shared { uring, reads, unsent, in_kernel: 0, driver: None }))))
    }

    /// Submits reads and delivers their results, for ever.
    ///
    /// `poll_readable` waits for this ring's descriptor. Reads that were asked for
    /// since the driver's last turn go to the kernel in one call.
    pub async fn drive(&self, mut poll_readable: impl FnMut(&mut Context) -> Poll<()>) {
        poll_fn(|cx| {
            loop {
                let mut shared = self.0.borrow_mut();
                shared.driver = Some(cx.waker().clone());
                shared.reap();
                let is_submitted = shared.submit();
                shared.reap();
                if !is_submitted || (!shared.unsent.is_empty() && shared.in_kernel < DEPTH) {
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
                if shared.in_kernel == 0 {
                    return Poll::Pending;
                }
                drop(shared);
                std::task::ready!(poll_readable(cx));
            }
        })
        .await
    }
}

impl AsRawFd for Ring {
    fn as_raw_fd(&self) -> RawFd {
        self.0.borrow().uring.as_raw_fd()
    }
}

impl Device for Ring {
    async fn read(
        &self,
        file: &Arc<DataFile>,
        read: DiskRead,
        buf: AlignedBuf,
    ) -> (AlignedBuf, io::Result<()>) {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let key = self.0.borrow_mut().enqueue(Read {
            file: file.clone(),
            read,
            buf,
            state: State::Awaited(waker),
        });
        let mut claim = Claim { ring: self, key: Some(key) };
        let (result, Read { read, buf, .. }) = poll_fn(|cx| claim.poll(cx)).await;
        if usize::try_from(result) == Ok(read.range.len()) {
            return (buf, Ok(()));
        }
        // Short, interrupted or failed: an ordinary read knows what to do about each.
        Threads.read(file, read, buf).await
    }
}

/// A future's hold on its read. Dropping it leaves the buffer to the ring.
struct Claim<'a> {
    ring: &'a Ring,
    key: Option<usize>,
}

impl Claim<'_> {
    fn poll(&mut self, cx: &mut Context) -> Poll<(i32, Read)> {
        let reads = &mut self.ring.0.borrow_mut().reads;
        let Some(key) = self.key else { return Poll::Pending };
        match &mut reads[key].state {
            &mut State::Done(result) => {
                self.key = None;
                return Poll::Ready((result, reads.remove(key)));
            }
            State::Awaited(waker) => waker.clone_from(cx.waker()),
            State::Abandoned => {}
        }
        Poll::Pending
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            let reads = &mut self.ring.0.borrow_mut().reads;
            if let State::Done(_) = mem::replace(&mut reads[key].state, State::Abandoned) {
                reads.remove(key);
            }
        }
    }
}

impl Shared {
    fn enqueue(&mut self, read: Read) -> usize {
        let key = self.reads.insert(read);
        self.unsent.push_back(key);
        if let Some(driver) = self.driver.take() {
            driver.wake();
        }
        key
    }

    /// Returns false if the kernel has yet to take some, and should be asked again.
    fn submit(&mut self) -> bool {
        let mut queue = self.uring.submission();
        for key in self.unsent.drain(..self.unsent.len().min(DEPTH - self.in_kernel)) {
            let Read { file, read, buf, .. } = &mut self.reads[key];
            let target = &mut buf[read.range.clone()];
            let fd = types::Fd(file.as_fd().as_raw_fd());
            let entry = opcode::Read::new(fd, target.as_mut_ptr(), target.len() as u32);
            let entry = entry.offset(read.offset).build().user_data(key as u64);
            // SAFETY: the file and the buffer's heap allocation stay in `reads`, untouched,
            // until `reap` sees the completion. `drop` waits for that, or leaks them.
            unsafe { queue.push(&entry) }.expect("at most `DEPTH` are queued");
            self.in_kernel += 1;
        }
        let queued = queue.len();
        drop(queue);
        queued == 0 || self.uring.submit().is_ok_and(|taken| taken == queued)
    }

    fn reap(&mut self) {
        for completion in self.uring.completion() {
            let key = completion.user_data() as usize;
            self.in_kernel -= 1;
            match mem::replace(&mut self.reads[key].state, State::Done(completion.result())) {
                State::Awaited(waker) => waker.wake(),
                _ => drop(self.reads.remove(key)),
            }
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        while self.in_kernel > 0 {
            match self.uring.submit_and_wait(1) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                    return mem::forget(mem::take(&mut self.reads));
                }
                _ => self.reap(),
            }
        }
    }
}
