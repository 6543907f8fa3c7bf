//! Work that would hold up its caller's thread.

use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use async_task::{Runnable, Task};
use futures_util::future::{AbortHandle, Abortable};
use parking_lot::Mutex;

use crate::{block_on, fork};

/// The threads for long work, with the one that was busy last at the end. The allocator keeps
/// megabytes for each that has searched, so they must not take turns as the pool's do.
static IDLE: Mutex<Vec<Sender<Runnable>>> = Mutex::new(Vec::new());

/// Does blocking work on another thread. Dropping the task cancels work that hasn't begun.
pub fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
    if fork::watch() == 0 {
        return blocking::unblock(work);
    }
    // The pool would count on its idle threads, which were left in the parent.
    start(work, |runnable| drop(thread::spawn(|| runnable.run())))
}

/// Starts async work that is long or blocks on a thread of its own. Dropping the future stops it.
///
/// Bound how many run at once, as each thread is kept for later work.
pub fn unblock_async<T, W>(work: W) -> io::Result<impl Future<Output = T> + use<T, W>>
where
    T: Send + 'static,
    W: AsyncFnOnce() -> T + Send + 'static,
{
    struct AbortOnDrop(AbortHandle);
    impl Drop for AbortOnDrop {
        fn drop(&mut self) {
            self.0.abort();
        }
    }
    let idle = (fork::watch() == 0).then_some(&IDLE);
    let thread = idle.and_then(|idle| idle.lock().pop()).map_or_else(new_thread, Ok)?;
    let ((handle, registration), inbox) = (AbortHandle::new_pair(), thread.clone());
    let work = move || {
        let outcome = block_on(Abortable::new(work(), registration));
        idle.inspect(|idle| idle.lock().push(thread));
        outcome
    };
    let (task, interest) = (start(work, move |it| _ = inbox.send(it)), AbortOnDrop(handle));
    Ok(async move {
        let _interest = interest;
        task.await.expect("it stops early only when nobody waits for it")
    })
}

fn start<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    schedule: impl Fn(Runnable) + Send + Sync + 'static,
) -> Task<T> {
    let builder = async_task::Builder::new().propagate_panic(true);
    let (runnable, task) = builder.spawn(|()| async { work() }, schedule);
    runnable.schedule();
    task
}

/// It ends when nothing is left that could send it work.
fn new_thread() -> io::Result<Sender<Runnable>> {
    let (inbox, jobs) = mpsc::channel::<Runnable>();
    spawn_unpinned("ragfs-search", move || jobs.iter().for_each(|job| _ = job.run()))?;
    Ok(inbox)
}

/// Starts a thread on all of the process's cores, though its caller may be pinned to one.
pub(crate) fn spawn_unpinned(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let unpinned = move || {
        #[cfg(target_os = "linux")]
        if let Ok(cores) = rustix::thread::sched_getaffinity(Some(rustix::process::getpid())) {
            _ = rustix::thread::sched_setaffinity(None, &cores);
        }
        work();
    };
    thread::Builder::new().name(name.into()).spawn(unpinned).map(drop)
}
