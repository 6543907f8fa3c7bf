//! What Python may pass.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDict, PyMemoryView, PyString};
use ragfs_fs::FsPath;
use ragfs_providers::settings::Section;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, value};

use crate::errors::{of_fs, value_error};
use crate::lending;
use crate::results::Entry;

/// A `str`, an `os.PathLike` or an `Entry`.
pub struct Path(pub FsPath);

impl Path {
    pub fn root() -> Self {
        Self(FsPath::root())
    }
}

impl FromPyObject<'_, '_> for Path {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let path = if let Ok(text) = object.cast::<PyString>() {
            FsPath::new(text.to_str()?)
        } else if let Ok(entry) = object.cast::<Entry>() {
            FsPath::new(&entry.get().path)
        } else {
            FsPath::new(&text_of(object.extract()?)?)
        };
        path.map(Self).map_err(of_fs)
    }
}

/// A path on this machine, in which a leading `~` is the home directory.
pub struct LocalPath(pub PathBuf);

impl FromPyObject<'_, '_> for LocalPath {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let expanded = object.py().import("os.path")?.call_method1("expanduser", (object,))?;
        if expanded.is_empty()? {
            return Err(value_error("the path is empty"));
        }
        expanded.extract().map(Self)
    }
}

pub fn text_of(path: PathBuf) -> PyResult<String> {
    path.into_os_string()
        .into_string()
        .map_err(|path| value_error(format!("{path:?} is not UTF-8")))
}

/// The bytes of a `str` or `bytes` key.
pub fn key_of<'a>(key: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    if let Ok(text) = key.cast::<PyString>() {
        Ok(text.to_str()?.as_bytes())
    } else if let Ok(bytes) = key.cast::<PyBytes>() {
        Ok(bytes.as_bytes())
    } else {
        Err(PyTypeError::new_err(format!(
            "a key must be str or bytes, not {}",
            key.get_type().name()?
        )))
    }
}

/// Anything bytes-like. What could change while the GIL is released is copied.
pub struct Data<'py>(Bound<'py, PyBytes>);

impl Data<'_> {
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// For work that may outlive its call.
    pub fn share(&self) -> Bytes {
        lending::lend(&self.0)
    }
}

impl<'py> FromPyObject<'_, 'py> for Data<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(match object.cast::<PyBytes>() {
            Ok(bytes) => bytes.to_owned(),
            Err(_) => PyMemoryView::from(&object)?.call_method0("tobytes")?.cast_into()?,
        }))
    }
}

/// Seconds, or a `timedelta`.
pub struct Ttl(pub Duration);

impl FromPyObject<'_, '_> for Ttl {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let seconds = object
            .extract::<f64>()
            .or_else(|error| object.call_method0("total_seconds").map_err(|_| error)?.extract())?;
        let ttl = Duration::try_from_secs_f64(seconds).ok().filter(|_| seconds > 0.0);
        ttl.map(Self)
            .ok_or_else(|| value_error("ttl must be a finite number of seconds above 0, or None"))
    }
}

/// One of the words that `T` takes in a request.
pub fn word<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    T::deserialize(StrDeserializer::<value::Error>::new(text)).map_err(value_error)
}

/// Keyword arguments as JSON, so that they are read as `ov.conf` is.
pub fn settings(keywords: Option<&Bound<PyDict>>) -> PyResult<Section> {
    let Some(keywords) = keywords else { return Ok(Section::top(Default::default())) };
    let py = keywords.py();
    let options = [("default", py.import("os")?.getattr("fspath")?)].into_py_dict(py)?;
    options.set_item("allow_nan", false)?;
    let json: String =
        py.import("json")?.call_method("dumps", (keywords,), Some(&options))?.extract()?;
    serde_json::from_str(&json).map(Section::top).map_err(value_error)
}
