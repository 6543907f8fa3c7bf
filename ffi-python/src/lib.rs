//! `ragfs._native`: the store and the cached filesystem for Python. `docs/python.md` is its manual.
//!
//! Each method is written once, as a future. A blocking handle waits for it, and an asyncio one
//! returns it as a coroutine. No thread of ours ever takes the GIL.

mod arguments;
mod asyncio;
mod connection;
mod errors;
mod exit;
mod filesystem;
mod handles;
mod lending;
mod logging;
mod mount;
mod results;
mod store;
mod waiting;

#[pyo3::pymodule(name = "_native", gil_used = true)]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::asyncio::{Call, Mailbox};
    #[pymodule_export]
    use crate::handles::{AsyncFileSystem, AsyncStore, FileSystem, Store};
    #[pymodule_export]
    use crate::results::{Entry, Match};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        crate::logging::start();
        crate::exit::start(module.py())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
