//! Living through `fork`, whose child has its parent's files and locks but none of its threads.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Grows in the child at each fork since the first call of [`watch`].
static FORKS: AtomicU64 = AtomicU64::new(0);

/// The forks that lie between the first call and this process.
#[expect(unsafe_code, reason = "only the C library hears of a fork")]
pub(crate) fn watch() -> u64 {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    // Not a `Once`, which a fork could leave locked. Counting a fork twice does no harm.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Ordering::Acquire) {
        // SAFETY: the handler only adds to an atomic, which a forked child may do.
        let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        IS_WATCHING.store(status == 0, Ordering::Release);
    }
    FORKS.load(Ordering::Relaxed)
}

/// A value that only the process that made it can use. A forked child leaks it, since closing a
/// store there would wait for threads that are gone, and write to the parent's files.
pub struct ProcessBound<T> {
    /// `None` only while it is dropped.
    value: Option<T>,
    forks: u64,
}

/// A forked child used what its parent opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this was opened before a fork, and belongs to the parent process: open it after the fork")]
pub struct Forked;

impl<T> ProcessBound<T> {
    /// Binds `value` to this process.
    pub fn new(value: T) -> Self {
        Self { value: Some(value), forks: watch() }
    }

    /// The value, unless this is a forked child. It costs one load.
    #[inline]
    pub fn get(&self) -> Result<&T, Forked> {
        self.value.as_ref().filter(|_| self.forks == FORKS.load(Ordering::Relaxed)).ok_or(Forked)
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.get().is_err() {
            mem::forget(self.value.take());
        }
    }
}
