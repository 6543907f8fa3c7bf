//! How a log's flusher and its writers wait for each other.

use std::sync::OnceLock;
use std::task::Poll;
#[cfg(not(loom))]
use std::thread;
use std::time::Duration;

use event_listener::Event;
use ragfs_core::Next;

#[cfg(loom)]
use crate::thread;

pub(crate) struct Signals(Box<[LogSignals]>);

#[derive(Default)]
struct LogSignals {
    /// Set by the flusher's thread before it first looks for work.
    flusher: OnceLock<thread::Thread>,
    progress: Event,
}

impl Signals {
    pub fn new(logs: usize) -> Self {
        Self((0..logs).map(|_| LogSignals::default()).collect())
    }

    /// Makes this thread the log's flusher, until `step` says to stop.
    pub fn run_flusher(&self, log: usize, mut step: impl FnMut() -> Next) {
        self.0[log].flusher.get_or_init(thread::current);
        loop {
            match step() {
                Next::Step => {}
                Next::Sleep(Some(millis)) => thread::park_timeout(Duration::from_millis(millis)),
                Next::Sleep(None) => thread::park(),
                Next::Stop => return,
            }
        }
    }

    pub fn wake_flusher(&self, log: usize) {
        if let Some(thread) = self.0[log].flusher.get() {
            thread.unpark();
        }
    }

    /// Polls whenever the log has made progress.
    pub async fn when_ready<T>(&self, log: usize, mut poll: impl FnMut() -> Poll<T>) -> T {
        let mut listener = None;
        loop {
            if let Poll::Ready(outcome) = poll() {
                return outcome;
            }
            // It polls once more between listening and waiting, so no wake-up is lost.
            match listener.take() {
                None => listener = Some(self.0[log].progress.listen()),
                Some(listener) => listener.await,
            }
        }
    }

    pub fn wake_writers(&self, log: usize) {
        self.0[log].progress.notify(usize::MAX);
    }
}
