//! Long work, on threads of its own so that it holds up no worker.

use std::sync::Arc;

use futures_lite::{FutureExt, future};
use ragfs_fs::FileSystem;

use super::Files;
use crate::budget::Permit;

/// How many jobs may run, or hold a result that has no share of the downloads yet.
pub(super) const AT_ONCE: usize = 16;

/// Waits for a place, and starts `work`. Dropping the returned future stops it.
///
/// The outcome comes with the place, which is free again when that is dropped.
pub(super) async fn start<T, W>(
    files: &Files,
    work: W,
) -> impl Future<Output = (T, Permit)> + use<T, W>
where
    T: Send + 'static,
    W: AsyncFnOnce(Arc<dyn FileSystem>) -> T + Send + 'static,
{
    let (place, fs) = (files.jobs.take(1).await, files.fs.clone());
    let (interest, abandoned) = async_channel::bounded::<()>(1);
    let task = blocking::unblock(move || {
        let stop = async { abandoned.recv().await.ok().and(None) };
        future::block_on(stop.or(async { Some((work(fs).await, place)) }))
    });
    async move {
        let _interest = interest;
        task.await.expect("a job stops early only when nobody waits for it")
    }
}
