//! Futures for an asyncio loop to drive. `ragfs/_asyncio.py` is the other half.

use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::{mem, pin::Pin};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::waiting::Answer;
use crate::{lending, logging};

type Finish = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;
type Work = Pin<Box<dyn Future<Output = Finish> + Send>>;

/// A coroutine that starts `work` when it is awaited, and drops it if it is cancelled.
pub fn coroutine(
    py: Python,
    work: impl Future<Output = PyResult<impl Answer>> + Send + 'static,
) -> PyResult<Py<PyAny>> {
    static DRIVE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let work = async {
        let outcome = work.await;
        Box::new(move |py: Python| outcome?.into_py_any(py)) as Finish
    };
    let call = Call(Mutex::new(Some(Box::pin(work))));
    Ok(DRIVE.import(py, "ragfs._asyncio", "drive")?.call1((call,))?.unbind())
}

/// A future. The mutex only makes it `Sync`.
#[pyclass(module = "ragfs._native")]
pub struct Call(Mutex<Option<Work>>);

#[pymethods]
impl Call {
    /// The result in a tuple, or `None` if `ticket` will be posted when it is time to poll again.
    fn poll(
        &mut self,
        py: Python,
        mailbox: &Mailbox,
        ticket: u64,
    ) -> PyResult<Option<(Py<PyAny>,)>> {
        let work = self.work().as_mut().expect("nothing polls a call that was dropped");
        let waker = Waker::from(Arc::new(Post { mailbox: mailbox.0.clone(), ticket }));
        match py.detach(|| work.as_mut().poll(&mut Context::from_waker(&waker))) {
            Poll::Pending => Ok(None),
            Poll::Ready(finish) => {
                lending::take_back(py);
                logging::flush(py)?;
                Ok(Some((finish(py)?,)))
            }
        }
    }

    /// Ends the work now, as a traceback may keep this object for long.
    fn drop(&mut self, py: Python) {
        let work = self.work().take();
        py.detach(|| drop(work));
    }
}

impl Call {
    fn work(&mut self) -> &mut Option<Work> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where any thread can wake one loop's calls without the GIL.
#[pyclass(frozen, module = "ragfs._native")]
pub struct Mailbox(Arc<Tickets>);

struct Tickets {
    posted: Mutex<Vec<u64>>,
    /// Holds one byte while any are posted.
    bell: (UnixStream, UnixStream),
}

#[pymethods]
impl Mailbox {
    #[new]
    fn new() -> PyResult<Self> {
        let bell = UnixStream::pair()?;
        bell.0.set_nonblocking(true)?;
        Ok(Self(Arc::new(Tickets { posted: Mutex::default(), bell })))
    }

    /// Readable while there are tickets to take.
    fn fileno(&self) -> RawFd {
        self.0.bell.0.as_raw_fd()
    }

    fn take(&self) -> Vec<u64> {
        _ = (&self.0.bell.0).read(&mut [0; 16]);
        mem::take(&mut self.0.posted.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

struct Post {
    mailbox: Arc<Tickets>,
    ticket: u64,
}

impl Wake for Post {
    fn wake(self: Arc<Self>) {
        let mut posted = self.mailbox.posted.lock().unwrap_or_else(PoisonError::into_inner);
        posted.push(self.ticket);
        if posted.len() == 1 {
            _ = (&self.mailbox.bell.1).write_all(&[0]);
        }
    }
}
