//! A tokio runtime on a thread of its own, so that callers need none.

use std::mem::MaybeUninit;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, ptr};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::Sleep;

/// Runs what needs tokio's sockets or timers. Dropping it drops its tasks, and ends its thread.
pub struct SideRuntime {
    handle: Handle,
    thread: Mutex<Option<(oneshot::Sender<()>, JoinHandle<()>)>>,
}

impl SideRuntime {
    /// Starts the thread, under that name.
    pub fn start(name: &str) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            block_sigpipe();
            _ = runtime.block_on(stopped);
            // A name lookup can't be cancelled, and must not hold up the stop.
            runtime.shutdown_timeout(Duration::from_millis(100));
        })?;
        Ok(Self { handle, thread: Mutex::new(Some((stop, thread))) })
    }

    /// Runs `work` there, and cancels it if this is cancelled. `None` if it panics or the runtime stops.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        struct AbortOnDrop(AbortHandle);
        impl Drop for AbortOnDrop {
            fn drop(&mut self) {
                self.0.abort();
            }
        }
        let task = self.handle.spawn(work);
        let _abort = AbortOnDrop(task.abort_handle());
        task.await.ok()
    }

    /// For tasks that go on by themselves, and for building what needs a runtime at hand.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// A timer that any executor can wait for, until the runtime stops.
    pub fn sleep(&self, duration: Duration) -> Sleep {
        let _entered = self.handle.enter();
        tokio::time::sleep(duration)
    }

    /// Drops the tasks, and waits for the thread.
    pub fn stop(&self) {
        let taken = self.thread.lock().take();
        if let Some((stop, thread)) = taken {
            drop(stop);
            // One of its own tasks may have held the last reference.
            if thread.thread().id() != thread::current().id() {
                _ = thread.join();
            }
        }
    }
}

impl Drop for SideRuntime {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A vectored write to a peer that has hung up raises SIGPIPE on this thread. Rust programs ignore
/// that, but it would kill a C program that embeds us.
#[expect(unsafe_code, reason = "only the C library sets a thread's signal mask")]
fn block_sigpipe() {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: the first call fills the set that the others use.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), ptr::null_mut());
    }
}
