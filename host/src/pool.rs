//! Work that would hold up its caller's thread.

use std::thread;

use async_task::Task;

use futures_util::future::{AbortHandle, Abortable};

use crate::{block_on, fork};

/// Does blocking work on another thread. Dropping the task cancels work that hasn't begun.
pub fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
    if fork::watch() == 0 {
        return blocking::unblock(work);
    }
    // The pool would count on its idle threads, which were left in the parent.
    let (runnable, task) = async_task::Builder::new().propagate_panic(true).spawn(
        |()| async { work() },
        |runnable: async_task::Runnable| drop(thread::spawn(|| runnable.run())),
    );
    runnable.schedule();
    task
}

/// Starts async work that is long or blocks on another thread. Dropping the future stops it.
///
/// Bound how many run at once: the work may itself wait for the pool, which has 500 threads.
pub fn unblock_async<T, W>(work: W) -> impl Future<Output = T> + use<T, W>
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
    let (handle, registration) = AbortHandle::new_pair();
    let task = unblock(move || block_on(Abortable::new(work(), registration)));
    let interest = AbortOnDrop(handle);
    async move {
        let _interest = interest;
        task.await.expect("it stops early only when nobody waits for it")
    }
}
