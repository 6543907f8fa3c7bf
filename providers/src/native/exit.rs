//! Lets the process exit while a thread is still in an SDK.
//!
//! Both SDKs tear themselves down in exit handlers, which would free what that thread is using,
//! or wait for the service that it is waiting for.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static THREADS: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Counts a thread that may be in an SDK.
pub(super) struct Presence(());

impl Presence {
    pub fn new() -> Self {
        THREADS.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        THREADS.fetch_sub(1, SeqCst);
    }
}

/// If such a thread is left at the exit, the handlers that exist by now are skipped.
pub(super) fn guard() {
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        if THREADS.load(SeqCst) > 0 {
            // SAFETY: a null stream means all streams, and `_exit` has no precondition.
            unsafe {
                libc::fflush(null_mut());
                libc::_exit(status);
            }
        }
    }
    // SAFETY: the handler ignores its argument. Its code stays loaded, as the threads' must.
    unsafe { on_exit(leave, null_mut()) };
}
