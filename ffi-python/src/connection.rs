//! Runs a filesystem's calls: on which mount, and on which thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use ragfs_fs::{FileSystem, FsPath};
use ragfs_host::{ProcessBound, unblock, unblock_async};

use crate::arguments::Path;
use crate::errors::{at, forked, value_error};
use crate::exit::{Close, close_at_exit};
use crate::mount::{Opened, Recipe};
use crate::waiting::{Answer, Mode, NONE, drop_without_gil, wait};

/// How long a call may compute without waiting.
#[derive(PartialEq, Eq)]
pub enum Length {
    Short,
    Long,
}

pub struct Connection {
    pub mode: Mode,
    pub description: String,
    /// Locked only with the GIL, so a fork never finds it locked. `None` once closed.
    current: Mutex<Option<ProcessBound<Arc<Opened>>>>,
    for_forks: Option<Recipe>,
}

impl Connection {
    pub fn open(py: Python, mode: Mode, recipe: Recipe) -> PyResult<Self> {
        let for_forks = recipe.for_forks();
        let opened = open(py, recipe)?;
        let description = opened.get().map_err(forked)?.mount.describe();
        Ok(Self { mode, description, current: Mutex::new(Some(opened)), for_forks })
    }

    /// The mount. A forked child opens its own, if it can.
    pub fn opened(&self, py: Python) -> PyResult<Arc<Opened>> {
        let current = self.current().as_ref().map(|bound| bound.get().cloned());
        match current {
            Some(Ok(opened)) if !opened.is_closed.load(Relaxed) => Ok(opened),
            Some(Err(error)) => {
                let fresh = open(py, self.for_forks.clone().ok_or_else(|| forked(error))?)?;
                // Another thread may have opened or closed it meanwhile.
                let unused = match &mut *self.current() {
                    Some(inherited) if inherited.get().is_err() => {
                        std::mem::replace(inherited, fresh)
                    }
                    _ => fresh,
                };
                drop_without_gil(unused);
                self.opened(py)
            }
            _ => Err(value_error("the filesystem is closed")),
        }
    }

    pub fn run<T: Answer, F>(
        &self,
        py: Python,
        length: Length,
        Path(path): Path,
        work: impl FnOnce(Arc<dyn FileSystem>, FsPath) -> F,
    ) -> PyResult<Py<PyAny>>
    where
        F: Future<Output = ragfs_fs::Result<T>> + Send + 'static,
    {
        let opened = self.opened(py)?;
        let work = work(opened.mount.fs.clone(), path.clone());
        // A local directory is read by calls that block.
        let needs_thread =
            self.mode == Mode::Asyncio && (opened.is_local || length == Length::Long);
        self.mode.run(py, async move {
            let outcome = if needs_thread {
                let _thread = opened.threads.acquire().await;
                unblock_async(async move || work.await)?.await
            } else {
                work.await
            };
            outcome.map_err(|error| at(&path, error))
        })
    }

    /// A forked child leaves its parent's mount alone.
    pub fn closing(&self) -> impl Future<Output = PyResult<Option<bool>>> + use<> {
        let mut current = self.current();
        current.take_if(|bound| bound.get().is_err());
        let opened = current.as_ref().and_then(|bound| bound.get().ok()).cloned();
        async move {
            if let Some(opened) = opened {
                unblock(move || opened.close()).await?;
            }
            Ok(NONE)
        }
    }

    fn current(&self) -> MutexGuard<'_, Option<ProcessBound<Arc<Opened>>>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let current = self.current().take();
        drop_without_gil(current);
    }
}

fn open(py: Python, recipe: Recipe) -> PyResult<ProcessBound<Arc<Opened>>> {
    let opened = wait(py, unblock(move || Ok(ProcessBound::new(Arc::new(recipe.open()?)))))?;
    close_at_exit(py, opened.get().map_err(forked)?);
    Ok(opened)
}
