//! The store's methods.

use std::sync::Arc;

use futures_util::FutureExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDict, PyString};
use ragfs_host::device::Plain;
use ragfs_host::{ProcessBound, Store, unblock};
use ragfs_providers::ProviderConfig;

use crate::arguments::{Data, LocalPath, Ttl, key_of, settings};
use crate::errors::{forked, of_open, of_store, value_error};
use crate::exit::{Close, close_at_exit};
use crate::results::{Content, MAX_COPY_WITH_GIL};
use crate::waiting::{Mode, NONE, wait};

/// A put of up to this is first tried with the GIL, as giving that up can cost far more.
const MAX_QUICK_PUT: usize = 64 << 10;

/// What `Store` and `AsyncStore` share.
#[pyclass(frozen, subclass, weakref, module = "ragfs._native")]
pub struct BaseStore {
    /// `None` only while it is dropped.
    store: Option<ProcessBound<Arc<Store>>>,
    mode: Mode,
}

impl BaseStore {
    pub fn open(
        py: Python,
        mode: Mode,
        data_dir: Option<LocalPath>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let config =
            ProviderConfig::read("store", &mut settings(keywords)?).map_err(value_error)?;
        let ProviderConfig::Store(mut options) = config else { unreachable!("a store was named") };
        options.data_dir = data_dir.map(|dir| dir.0);
        let open = move || Ok(ProcessBound::new(Arc::new(Store::open(&options).map_err(of_open)?)));
        let store = wait(py, unblock(open))?;
        close_at_exit(py, store.get().map_err(forked)?);
        Ok(Self { store: Some(store), mode })
    }

    pub fn store(&self) -> PyResult<&Store> {
        Ok(self.store.as_ref().expect("it isn't being dropped").get().map_err(forked)?)
    }
}

#[pymethods]
impl BaseStore {
    /// The key's value, or None.
    fn get(&self, py: Python, key: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let (store, key) = (self.store()?, key_of(key)?);
        if self.mode == Mode::Asyncio {
            let (store, key) = (store.clone(), key.to_vec());
            return self
                .mode
                .run(py, async move { Ok(store.get(key).await.map_err(of_store)?.map(Content)) });
        }
        // Making `bytes` runs no Python code, so it is safe under the store's lock.
        let value = match store.get_now(key, MAX_COPY_WITH_GIL, |value| PyBytes::new(py, value)) {
            Some(value) => value,
            None => {
                let value =
                    wait(py, async { store.with_device(Plain).get(key).await.map_err(of_store) })?;
                value.map(|value| Content(value).into_pyobject(py)).transpose()?
            }
        };
        Ok(value.map_or_else(|| py.None(), |value| value.into_any().unbind()))
    }

    /// Each key's value or None, in their order. The disk reads overlap.
    fn get_many(&self, py: Python, keys: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        if keys.is_instance_of::<PyString>() || keys.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err("get_many takes a list of keys, and get takes one"));
        }
        let keys = keys.try_iter()?.map(|key| Ok(key_of(&key?)?.to_vec()));
        let (keys, store) = (keys.collect::<PyResult<Vec<_>>>()?, self.store()?.clone());
        self.mode.run(py, async move {
            let values = store.get_many(&keys).await.map_err(of_store)?;
            Ok(values.into_iter().map(|value| value.map(Content)).collect::<Vec<_>>())
        })
    }

    /// Sets the key's value, for `ttl` seconds or until it is evicted.
    #[pyo3(signature = (key, value, ttl=None))]
    fn put(
        &self,
        py: Python,
        key: &Bound<PyAny>,
        value: Data,
        ttl: Option<Ttl>,
    ) -> PyResult<Py<PyAny>> {
        let (store, key, ttl) = (self.store()?, key_of(key)?, ttl.map(|ttl| ttl.0));
        if self.mode == Mode::Asyncio {
            let (store, key, value) = (store.clone(), key.to_vec(), value.share());
            let put =
                async move { store.put(key, value, ttl).await.map(|()| NONE).map_err(of_store) };
            return self.mode.run(py, put);
        }
        let value = value.as_bytes();
        let put = || async { store.put(key, value, ttl).await.map_err(of_store) };
        // A put that is dropped has changed nothing.
        let quick = (value.len() <= MAX_QUICK_PUT).then(|| put().now_or_never()).flatten();
        quick.unwrap_or_else(|| wait(py, put())).map(|()| py.None())
    }

    /// Removes the key, if it is there.
    fn delete(&self, py: Python, key: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let (store, key) = (self.store()?.clone(), key_of(key)?.to_vec());
        self.mode.run(py, async move { store.delete(key).await.map(|()| NONE).map_err(of_store) })
    }

    /// Removes every key.
    fn clear(&self, py: Python) -> PyResult<Py<PyAny>> {
        let store = self.store()?.clone();
        self.mode.run(py, async move { store.clear().await.map(|()| NONE).map_err(of_store) })
    }

    /// What the store holds, and what it has done since it opened.
    fn usage<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let usage = self.store()?.usage();
        macro_rules! figures {
            ($($name:ident)+) => { [$((stringify!($name), usage.$name)),+] };
        }
        figures!(
            entries max_entries ram_entries ram_used_bytes ram_capacity_bytes disk_used_bytes
            disk_capacity_bytes appended_bytes ram_hits disk_hits misses evictions copied_bytes
            corruptions write_errors
        )
        .into_py_dict(py)
    }

    /// What the open recovered, in one line.
    #[getter]
    fn recovery(&self) -> PyResult<String> {
        Ok(self.store()?.recovery().to_string())
    }

    /// Writes and syncs everything, and frees the directory.
    pub fn close(&self, py: Python) -> PyResult<Py<PyAny>> {
        // In a forked child there is nothing to close.
        let store = self.store().ok().cloned();
        self.mode.run(py, async move {
            unblock(move || store.iter().try_for_each(Store::close)).await?;
            Ok(NONE)
        })
    }
}

impl Close for Store {
    fn close(&self) -> std::io::Result<()> {
        self.close()
    }
}

impl Drop for BaseStore {
    fn drop(&mut self) {
        crate::waiting::drop_without_gil(self.store.take());
    }
}
