//! Drives an io_uring from tokio.

#![expect(unsafe_code, reason = "tokio has no safe way to watch a descriptor")]

use std::sync::Once;

use ragfs_host::device::Ring;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// A ring for this thread, or `None` if the kernel allows none.
pub fn start() -> Option<Ring> {
    static WARNING: Once = Once::new();
    let fd = Ring::new().and_then(|ring| {
        // SAFETY: a ring has one descriptor, which stays open while any clone of it lives.
        Ok(unsafe { AsyncFd::register_with_interest(ring, Interest::READABLE) }?)
    });
    let warn = |error: &_| {
        WARNING.call_once(|| {
            tracing::warn!("reading on threads, as io_uring is not available: {error}")
        });
    };
    let fd = fd.inspect_err(warn).ok()?;
    let ring = fd.get_ref().clone();
    tokio::task::spawn_local(async move {
        // Cleared before the ring is looked at, so a later completion is a new event.
        let readable = |cx: &mut std::task::Context| {
            fd.poll_read_ready(cx).map(|ready| ready.expect("the runtime is running").clear_ready())
        };
        fd.get_ref().drive(readable).await;
    });
    Some(ring)
}
