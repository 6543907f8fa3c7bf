//! Waiting for a future without the GIL, and with an ear for Ctrl-C.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::{asyncio, lending, logging};

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// What a call can end with.
pub trait Answer: for<'py> IntoPyObject<'py> + Send + 'static {}

impl<T: for<'py> IntoPyObject<'py> + Send + 'static> Answer for T {}

/// How a handle's methods answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// With the result.
    Blocking,
    /// With a coroutine.
    Asyncio,
}

impl Mode {
    pub fn run(
        self,
        py: Python,
        work: impl Future<Output = PyResult<impl Answer>> + Send + 'static,
    ) -> PyResult<Py<PyAny>> {
        match self {
            Self::Blocking => wait(py, work)?.into_py_any(py),
            Self::Asyncio => asyncio::coroutine(py, work),
        }
    }
}

/// The answer of a call that has nothing to say, as `()` would become an empty tuple.
pub const NONE: Option<bool> = None;

/// An exception from a signal handler cancels `work`.
pub fn wait<T: Send>(py: Python, work: impl Future<Output = PyResult<T>> + Send) -> PyResult<T> {
    let mut work = pin!(work);
    loop {
        if let Poll::Ready(outcome) = py.detach(|| run_for_a_while(work.as_mut())) {
            lending::take_back(py);
            logging::flush(py)?;
            return outcome;
        }
        py.check_signals()?;
    }
}

fn run_for_a_while<F: Future>(mut work: Pin<&mut F>) -> Poll<F::Output> {
    thread_local! {
        static WAKER: Waker = Arc::new(Unpark(thread::current())).into();
    }
    WAKER.with(|waker| {
        // Most calls end at the first poll, and so never read the clock.
        let mut began = None;
        loop {
            let poll = work.as_mut().poll(&mut Context::from_waker(waker));
            if poll.is_ready() {
                return poll;
            }
            match SIGNAL_CHECK_INTERVAL
                .checked_sub(began.get_or_insert_with(Instant::now).elapsed())
            {
                Some(left) => thread::park_timeout(left),
                None => return poll,
            }
        }
    })
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// For a handle that was collected while open, and now closes.
pub fn drop_without_gil(value: impl Send) {
    Python::try_attach(|py| py.detach(|| drop(value)));
}
