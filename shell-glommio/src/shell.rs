//! The server's runtime, on glommio.

use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::task::Context;
use std::time::{Duration, Instant};

use glommio::io::{PollState, PollableFd};
use glommio::timer::Timer;
use glommio::{LocalExecutor, LocalExecutorBuilder};
use ragfs_host::device::Ring;
use ragfs_service::{Placement, Shell};
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::readiness::Readiness;
use crate::stream::Stream;
use crate::watchdog::Watchdog;

/// How long one busy connection can keep the others' events waiting.
const TURN: Duration = Duration::from_millis(2);
/// glommio refuses less, in words that few would understand.
const MIN_MEMLOCK: u64 = 512 << 10;

pub struct Glommio;

impl Shell for Glommio {
    const NAME: &'static str = "ragfs-glommio";

    type Stream = Stream;
    /// Rather than glommio's `DmaFile`, which can neither read into the store's
    /// buffers nor use the open file that holds the directory's lock.
    type Device = Ring;

    fn check() -> Result<(), String> {
        let usable =
            if getrlimit(Resource::Memlock).current.is_some_and(|limit| limit < MIN_MEMLOCK) {
                Err(io::Error::other("the limit on locked memory, `ulimit -l`, is under 512 KiB"))
            } else {
                Ring::new().and_then(|_| executor())
            };
        usable.map(drop).map_err(|error| {
            let cause = error.to_string().replace('\n', " ");
            format!("cannot use io_uring ({cause}); run `ragfs` instead, which works without it")
        })
    }

    fn run(placement: Placement, worker: impl Future<Output = ()>) -> io::Result<()> {
        // Started first, so that it doesn't inherit the executor's one core.
        let watchdog = Watchdog::start()?;
        pin(placement)?;
        watchdog.guard(&executor()?, worker);
        Ok(())
    }

    fn spawn(task: impl Future<Output = ()> + 'static) {
        glommio::spawn_local(task).detach();
    }

    fn sleep(duration: Duration) -> impl Future<Output = ()> {
        // Each poll of a glommio timer leaves an entry behind until it is due, and every turn of
        // the executor looks at them all. One that is polled only once takes its entry with it.
        let (began, mut timer) = (Instant::now(), None);
        poll_fn(move |cx| {
            let left = duration.saturating_sub(began.elapsed());
            Pin::new(timer.insert(Timer::new(left))).poll(cx).map(drop)
        })
    }

    fn adopt(socket: std::net::TcpStream) -> io::Result<Stream> {
        Stream::new(socket)
    }

    fn socket(stream: &Stream) -> BorrowedFd<'_> {
        stream.socket.as_fd()
    }

    fn device() -> io::Result<Ring> {
        Readiness::prepare()?;
        let ring = Ring::new()?;
        let fd = PollableFd::new(ring.clone())?;
        Self::spawn(async move {
            let mut state = PollState::new();
            fd.get_ref().drive(|cx: &mut Context| fd.poll_readable(cx, &mut state).map(drop)).await;
        });
        Ok(ring)
    }
}

fn executor() -> io::Result<LocalExecutor> {
    // Its pool of locked buffers is for its own files, which we don't use.
    let executor = LocalExecutorBuilder::default().io_memory(0).preempt_timer(TURN).make();
    executor.map_err(|error| io::Error::other(error.to_string()))
}

/// Pins only when there is one worker for each core. Otherwise every server on
/// a machine would pick the same first few.
///
/// glommio's own pinning panics where it can't read `/sys`.
fn pin(placement: Placement) -> io::Result<()> {
    let allowed = sched_getaffinity(None)?;
    let cores: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
    if cores.len() == placement.count {
        let mut one = CpuSet::new();
        one.set(cores[placement.index]);
        sched_setaffinity(None, &one)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::Arc;
    use std::task::{Wake, Waker};

    use super::*;

    #[test]
    fn a_glommio_sleep_that_is_polled_often_holds_one_timer() {
        struct Counted;
        impl Wake for Counted {
            fn wake(self: Arc<Self>) {
                unreachable!("it is dropped before it is due");
            }
        }
        let counted = Arc::new(Counted);
        let poll_often = async {
            let (waker, mut sleep) =
                (Waker::from(counted.clone()), pin!(Glommio::sleep(TURN * 5_000)));
            for _ in 0..1_000 {
                assert!(sleep.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
            }
            assert_eq!(Arc::strong_count(&counted), 3);
        };
        Glommio::run(Placement { index: 0, count: 0 }, poll_often).unwrap();
        assert_eq!(Arc::strong_count(&counted), 1);
    }
}
