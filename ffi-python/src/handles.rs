//! The four classes that users make: how they open, and their `with` blocks.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arguments::LocalPath;
use crate::connection::Connection;
use crate::filesystem::BaseFileSystem;
use crate::mount::{Provider, Recipe};
use crate::store::BaseStore;
use crate::waiting::Mode;

/// Declares a store and a filesystem of one mode, with the methods that enter and leave a `with`.
macro_rules! handles {
    ($mode:ident, $(#[$store_doc:meta])* $store:ident, $(#[$fs_doc:meta])* $fs:ident, $enter:ident, $exit:ident) => {
        $(#[$store_doc])*
        #[pyclass(frozen, extends = BaseStore, module = "ragfs")]
        pub struct $store;

        #[pymethods]
        impl $store {
            #[new]
            #[pyo3(signature = (data_dir, **settings))]
            fn new(py: Python, data_dir: Option<LocalPath>, settings: Option<&Bound<PyDict>>) -> PyResult<PyClassInitializer<Self>> {
                let base = BaseStore::open(py, Mode::$mode, data_dir, settings)?;
                Ok(PyClassInitializer::from(base).add_subclass(Self))
            }

            fn $enter(this: Bound<Self>) -> PyResult<Py<PyAny>> {
                Mode::$mode.run(this.py(), std::future::ready(Ok(this.unbind())))
            }

            #[pyo3(signature = (*_exception))]
            fn $exit(this: &Bound<Self>, _exception: &Bound<PyTuple>) -> PyResult<Py<PyAny>> {
                this.as_super().get().close(this.py())
            }
        }

        $(#[$fs_doc])*
        #[pyclass(frozen, extends = BaseFileSystem, module = "ragfs")]
        pub struct $fs;

        #[pymethods]
        impl $fs {
            #[new]
            #[pyo3(signature = (root=None, provider=Provider::Unnamed, *, config=None, data_dir=None, **settings))]
            fn new(
                py: Python,
                root: Option<LocalPath>,
                provider: Provider,
                config: Option<&Bound<PyAny>>,
                data_dir: Option<LocalPath>,
                settings: Option<&Bound<PyDict>>,
            ) -> PyResult<PyClassInitializer<Self>> {
                let recipe = Recipe::new(root, provider, config, data_dir, settings)?;
                let base = BaseFileSystem(Connection::open(py, Mode::$mode, recipe)?);
                Ok(PyClassInitializer::from(base).add_subclass(Self))
            }

            fn $enter(this: Bound<Self>) -> PyResult<Py<PyAny>> {
                Mode::$mode.run(this.py(), std::future::ready(Ok(this.unbind())))
            }

            #[pyo3(signature = (*_exception))]
            fn $exit(this: &Bound<Self>, _exception: &Bound<PyTuple>) -> PyResult<Py<PyAny>> {
                this.as_super().get().close(this.py())
            }
        }
    };
}

handles! {
    Blocking,
    /// A persistent key-value cache in `data_dir`, or with None one in memory.
    ///
    /// The settings are `disk_capacity`, `memory_capacity`, `l1_capacity`, `region_size` and
    /// `append_shards`. A size is a number of bytes, or text such as "10 GiB".
    Store,
    /// The files under `root`, a directory or s3://bucket/prefix, or those of the ov.conf `config`.
    ///
    /// `provider` is "memory" (the default), "store", "redis", "ragfs", an open Store, or None for
    /// no cache. The settings are the provider's and the cache's, by their names in ov.conf.
    FileSystem,
    __enter__,
    __exit__
}

handles! {
    Asyncio,
    /// A Store whose methods are awaited.
    AsyncStore,
    /// A FileSystem whose methods are awaited.
    AsyncFileSystem,
    __aenter__,
    __aexit__
}
