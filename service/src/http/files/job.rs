//! Long work, on threads of its own so that it holds up no worker.
//!
//! The allocator keeps megabytes for each thread that has searched. In a pool that takes turns,
//! that would in time be all of them, so here the thread that was busy last goes first.

use std::sync::{Arc, mpsc};
use std::{io, thread};

use futures_lite::FutureExt;
use parking_lot::Mutex;
use ragfs_fs::FileSystem;
use ragfs_host::block_on;

use super::Files;
use super::failure::Failure;
use crate::budget::Permit;
use crate::http::reply::Refusal;

/// How many jobs may run, or hold a result that has no share of the downloads yet.
pub(super) const AT_ONCE: usize = 16;

/// It says when its thread is free, before it hands over its outcome.
type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

static IDLE: Mutex<Vec<mpsc::Sender<Job>>> = Mutex::new(Vec::new());

/// Waits for a place, and starts `work`. Dropping the returned future stops it.
///
/// The outcome comes with the place, which is free again when that is dropped.
pub(super) async fn start<T, W>(
    files: &Files,
    work: W,
) -> Result<impl Future<Output = (T, Permit)> + use<T, W>, Failure>
where
    T: Send + 'static,
    W: AsyncFnOnce(Arc<dyn FileSystem>) -> T + Send + 'static,
{
    let (place, fs) = (files.jobs.take(1).await, files.fs.clone());
    let (report, outcome) = async_channel::bounded(1);
    let job: Job = Box::new(move |free_thread| {
        let abandoned = async {
            report.closed().await;
            None
        };
        let done = block_on(abandoned.or(async { Some(work(fs).await) }));
        free_thread();
        _ = done.map(|done| report.try_send((done, place)));
    });
    let idle = IDLE.lock().pop();
    let no_thread = |error| Refusal::overloaded(format_args!("cannot start a thread: {error}"));
    _ = idle.map_or_else(new_thread, Ok).map_err(no_thread)?.send(job);
    Ok(async move { outcome.recv().await.expect("the job doesn't panic") })
}

fn new_thread() -> io::Result<mpsc::Sender<Job>> {
    let (inbox, jobs) = mpsc::channel::<Job>();
    let own_inbox = inbox.clone();
    thread::Builder::new().name("ragfs-search".into()).spawn(move || {
        // The worker that starts it may be pinned to one core.
        #[cfg(target_os = "linux")]
        if let Ok(cores) = rustix::thread::sched_getaffinity(Some(rustix::process::getpid())) {
            _ = rustix::thread::sched_setaffinity(None, &cores);
        }
        jobs.iter().for_each(|job| job(&|| IDLE.lock().push(own_inbox.clone())));
    })?;
    Ok(inbox)
}
