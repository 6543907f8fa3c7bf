//! Reads through io_uring, for any runtime that can wait for a descriptor.

#![expect(unsafe_code, reason = "the kernel fills buffers that we promise to keep")]

use std::collections::VecDeque;
use std::future::poll_fn;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::{io, mem};

use io_uring::{IoUring, Probe, opcode, types};
use parking_lot::Mutex;
use slab::Slab;

use super::{Device, DiskRead, read_on_pool};
use crate::{AlignedBuf, DataFile};

/// The most reads that the kernel has at once. The queues never overflow.
const DEPTH: usize = 256;
/// The disk hears of a call's reads only at its end, and would stand idle through a longer one.
const BATCH: usize = 12;

/// An io_uring, whose clones share it. One task must [`drive`](Self::drive) it, and it is fastest
/// if that is on the thread that reads.
#[derive(Clone)]
pub struct Ring(Arc<Shared>);

struct Shared {
    fd: RawFd,
    /// The driver's alone, so that no reader waits for a system call.
    kernel: Mutex<Kernel>,
    queue: Mutex<Queue>,
}

struct Kernel {
    uring: IoUring,
    in_flight: usize,
    /// Those whose reads have ended. They are woken with the queue unlocked.
    due: Vec<Waker>,
}

#[derive(Default)]
struct Queue {
    /// An entry is removed only when the kernel is done with its buffer.
    reads: Slab<Read>,
    unsent: VecDeque<usize>,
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
        let fd = uring.as_raw_fd();
        let kernel = Mutex::new(Kernel { uring, in_flight: 0, due: Vec::new() });
        Ok(Self(Arc::new(Shared { fd, kernel, queue: Mutex::default() })))
    }

    /// Submits reads and delivers their results, for ever.
    ///
    /// `poll_readable` waits for this ring's descriptor. Reads that were asked for
    /// since the driver's last turn go to the kernel in batches.
    pub async fn drive(&self, mut poll_readable: impl FnMut(&mut Context) -> Poll<()>) {
        poll_fn(|cx| {
            loop {
                let (mut kernel, queue) = (self.0.kernel.lock(), &self.0.queue);
                queue.lock().driver = Some(cx.waker().clone());
                kernel.reap(queue);
                let is_submitted = kernel.submit(queue);
                kernel.reap(queue);
                if !is_submitted {
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
                if kernel.in_flight < DEPTH && !queue.lock().unsent.is_empty() {
                    continue;
                }
                if kernel.in_flight == 0 {
                    return Poll::Pending;
                }
                drop(kernel);
                std::task::ready!(poll_readable(cx));
            }
        })
        .await
    }
}

impl AsRawFd for Ring {
    fn as_raw_fd(&self) -> RawFd {
        self.0.fd
    }
}

impl AsFd for Ring {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: it is that of the io_uring, which is open while any clone of the ring lives.
        unsafe { BorrowedFd::borrow_raw(self.0.fd) }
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
        let key =
            self.0.enqueue(Read { file: file.clone(), read, buf, state: State::Awaited(waker) });
        let mut claim = Claim { ring: self, key: Some(key) };
        let (result, Read { read, buf, .. }) = poll_fn(|cx| claim.poll(cx)).await;
        if usize::try_from(result) == Ok(read.range.len()) {
            return (buf, Ok(()));
        }
        // Short, interrupted or failed: an ordinary read knows what to do about each.
        read_on_pool(file, read, buf).await
    }
}

/// A future's hold on its read. Dropping it leaves the buffer to the ring.
struct Claim<'a> {
    ring: &'a Ring,
    key: Option<usize>,
}

impl Claim<'_> {
    fn poll(&mut self, cx: &mut Context) -> Poll<(i32, Read)> {
        let reads = &mut self.ring.0.queue.lock().reads;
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
            let reads = &mut self.ring.0.queue.lock().reads;
            if let State::Done(_) = mem::replace(&mut reads[key].state, State::Abandoned) {
                reads.remove(key);
            }
        }
    }
}

impl Shared {
    fn enqueue(&self, read: Read) -> usize {
        let mut queue = self.queue.lock();
        let key = queue.reads.insert(read);
        queue.unsent.push_back(key);
        let driver = queue.driver.take();
        drop(queue);
        driver.into_iter().for_each(Waker::wake);
        key
    }
}

impl Kernel {
    /// Returns false if the kernel has yet to take some, and should be asked again.
    fn submit(&mut self, queue: &Mutex<Queue>) -> bool {
        let (mut submissions, mut queue) = (self.uring.submission(), queue.lock());
        let Queue { reads, unsent, .. } = &mut *queue;
        for key in unsent.drain(..unsent.len().min(DEPTH - self.in_flight).min(BATCH)) {
            let Read { file, read, buf, .. } = &mut reads[key];
            let target = &mut buf[read.range.clone()];
            let fd = types::Fd(file.as_fd().as_raw_fd());
            let entry = opcode::Read::new(fd, target.as_mut_ptr(), target.len() as u32);
            let entry = entry.offset(read.offset).build().user_data(key as u64);
            // SAFETY: the file and the buffer's heap allocation stay in `reads`, untouched,
            // until `reap` sees the completion. `drop` waits for that, or leaks them.
            unsafe { submissions.push(&entry) }.expect("at most `DEPTH` are queued");
            self.in_flight += 1;
        }
        let queued = submissions.len();
        drop((submissions, queue));
        queued == 0 || self.uring.submit().is_ok_and(|taken| taken == queued)
    }

    fn reap(&mut self, queue: &Mutex<Queue>) {
        let mut queue = queue.lock();
        for completion in self.uring.completion() {
            let key = completion.user_data() as usize;
            self.in_flight -= 1;
            match mem::replace(&mut queue.reads[key].state, State::Done(completion.result())) {
                State::Awaited(waker) => self.due.push(waker),
                _ => drop(queue.reads.remove(key)),
            }
        }
        drop(queue);
        self.due.drain(..).for_each(Waker::wake);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let kernel = self.kernel.get_mut();
        while kernel.in_flight > 0 {
            match kernel.uring.submit_and_wait(1) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                    return mem::forget(mem::take(self.queue.get_mut()));
                }
                _ => kernel.reap(&self.queue),
            }
        }
    }
}
