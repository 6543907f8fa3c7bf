//! Closes what is still open when the interpreter has ended, so that a store keeps its last puts.
//!
//! Python's own `atexit` would be too early for the handlers and destructors that come after it.

use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use ragfs_host::ProcessBound;

pub trait Close: Send + Sync + 'static {
    /// This blocks while a store syncs.
    fn close(&self) -> io::Result<()>;
}

/// Locked only with the GIL, so a fork never finds it locked.
static OPEN: Mutex<Vec<ProcessBound<Weak<dyn Close>>>> = Mutex::new(Vec::new());

pub fn close_at_exit(_: Python, handle: &Arc<impl Close>) {
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.retain(|handle| handle.get().is_ok_and(|handle| handle.strong_count() > 0));
    open.push(ProcessBound::new(Arc::downgrade(handle) as _));
}

#[expect(unsafe_code, reason = "pyo3 has no safe form of this hook")]
pub fn start(_: Python) -> PyResult<()> {
    extern "C" fn close_all() {
        let open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        // The newest first, as a filesystem may be using an older store.
        for handle in open.iter().rev().filter_map(|handle| handle.get().ok()?.upgrade()) {
            if let Err(error) = handle.close() {
                _ = io::Write::write_fmt(
                    &mut io::stderr(),
                    format_args!("ragfs: cannot close a store: {error}\n"),
                );
            }
        }
    }
    // SAFETY: we have the GIL, and the hook uses nothing of Python's.
    match unsafe { pyo3::ffi::Py_AtExit(Some(close_all)) } {
        0 => Ok(()),
        _ => Err(PyRuntimeError::new_err("the interpreter has no room for another exit hook")),
    }
}
