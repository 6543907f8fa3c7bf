//! Keeps a glommio executor from sleeping on runnable tasks.
//!
//! If its preemption signal is already up when it turns to its tasks, glommio
//! concludes that there are none, and parks until the next outside event. Its
//! own timers don't end that, but a wake-up from another thread does.

use std::future::poll_fn;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::task::{Poll, Waker};
use std::time::Duration;
use std::{io, thread};

use futures_lite::FutureExt;
use glommio::LocalExecutor;

/// The longest that a stall can last. They are rare, and any socket's event ends one too.
const PERIOD: Duration = Duration::from_millis(50);

/// A thread that wakes one executor again and again, until this is dropped.
pub struct Watchdog(Sender<Waker>);

impl Watchdog {
    pub fn start() -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel::<Waker>();
        thread::Builder::new().name("ragfs-watchdog".into()).spawn(move || {
            let Ok(waker) = receiver.recv() else { return };
            while let Err(RecvTimeoutError::Timeout) = receiver.recv_timeout(PERIOD) {
                waker.wake_by_ref();
            }
        })?;
        Ok(Self(sender))
    }

    /// Runs `main` on the executor, under guard.
    pub fn guard<T>(self, executor: &LocalExecutor, main: impl Future<Output = T>) -> T {
        let mut sender = Some(self.0.clone());
        // This is polled at once, whereas the executor may stall before it first polls `main`.
        let send_waker = executor.spawn(poll_fn(move |cx| {
            if let Some(sender) = sender.take() {
                _ = sender.send(cx.waker().clone());
            }
            Poll::Pending
        }));
        executor.run(send_waker.or(main))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use glommio::LocalExecutorBuilder;

    use super::*;

    /// With so short a preemption timer, and no watchdog, some of these hang, at the start or later.
    #[test]
    fn a_busy_glommio_executor_never_falls_asleep() {
        const EXECUTORS: usize = 10;
        let (report, reports) = mpsc::channel();
        for _ in 0..EXECUTORS {
            let report = report.clone();
            thread::spawn(move || {
                let builder = LocalExecutorBuilder::default().io_memory(0);
                let executor = builder.preempt_timer(Duration::from_micros(100)).make().unwrap();
                Watchdog::start().unwrap().guard(&executor, async {
                    let began = Instant::now();
                    while began.elapsed() < Duration::from_secs(1) {
                        futures_lite::future::yield_now().await;
                    }
                    report.send(()).unwrap();
                });
            });
        }
        drop(report);
        let finished = std::iter::from_fn(|| reports.recv_timeout(Duration::from_secs(30)).ok());
        assert_eq!(finished.count(), EXECUTORS);
    }
}
