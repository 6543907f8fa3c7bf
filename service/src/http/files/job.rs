//! Long work, on threads of its own so that it holds up no worker.

use std::sync::Arc;

use ragfs_fs::FileSystem;
use ragfs_host::unblock_async;

use super::Files;
use super::failure::Failure;
use crate::budget::Permit;
use crate::http::reply::Refusal;

/// How many jobs may run, or hold a result that has no share of the downloads yet.
pub(super) const AT_ONCE: usize = 16;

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
    let no_thread = |error| Refusal::overloaded(format_args!("cannot start a thread: {error}"));
    Ok(unblock_async(async move || (work(fs).await, place)).map_err(no_thread)?)
}
