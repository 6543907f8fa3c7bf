//! Waiting for a future on the caller's thread.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// Runs `future` to its end. It keeps nothing in thread-local storage, which is already gone when
/// a C program closes its store from `atexit`, or a C++ one from a global's destructor.
#[inline]
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    // Most calls never wait, and need no waker.
    if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return output;
    }
    let (parker, unparker) = parking::pair();
    let waker = Waker::from(unparker);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => parker.park(),
        }
    }
}
