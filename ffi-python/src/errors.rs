//! Our errors, as Python's own.

use std::fmt::Display;
use std::io;
use std::path::Path;

use pyo3::PyErr;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use ragfs_fs::{ErrorKind, FsPath};
use ragfs_host::{Error, Forked, OpenError};

/// Python picks the subclass, such as `FileNotFoundError`, by the number.
pub fn os_error(number: i32, message: impl Display) -> PyErr {
    PyOSError::new_err((number, message.to_string()))
}

pub fn value_error(message: impl Display) -> PyErr {
    PyValueError::new_err(message.to_string())
}

pub fn forked(error: Forked) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}

pub fn of_store(error: Error) -> PyErr {
    match error {
        Error::Storage => os_error(libc::EIO, error),
        _ => value_error(error),
    }
}

pub fn of_open(error: OpenError) -> PyErr {
    let number = match &error {
        OpenError::InUse(_) => libc::EBUSY,
        OpenError::NoSpace { .. } => libc::ENOSPC,
        OpenError::Io { error, .. } => error.raw_os_error().unwrap_or(libc::EIO),
        _ => return value_error(error),
    };
    os_error(number, error)
}

/// About a file of this machine, outside the root.
pub fn of_file(path: &Path, error: io::Error) -> PyErr {
    let number = error.raw_os_error().unwrap_or(libc::EIO);
    PyOSError::new_err((number, error.kind().to_string(), path.as_os_str().to_owned()))
}

pub fn of_fs(error: ragfs_fs::Error) -> PyErr {
    match number_of(error.kind()) {
        Some(number) => os_error(number, error),
        None => value_error(error),
    }
}

/// An error about `path` itself has that as its `filename`.
pub fn at(path: &FsPath, error: ragfs_fs::Error) -> PyErr {
    let message = error.to_string();
    let cause = message.strip_prefix(&format!("{:?}: ", path.as_str()));
    match number_of(error.kind()).zip(cause) {
        Some((number, cause)) => PyOSError::new_err((number, cause.to_owned(), path.to_string())),
        None => of_fs(error),
    }
}

fn number_of(kind: ErrorKind) -> Option<i32> {
    Some(match kind {
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::AlreadyExists => libc::EEXIST,
        ErrorKind::NotADirectory => libc::ENOTDIR,
        ErrorKind::IsADirectory => libc::EISDIR,
        ErrorKind::DirectoryNotEmpty => libc::ENOTEMPTY,
        ErrorKind::PermissionDenied => libc::EACCES,
        ErrorKind::TooLarge => libc::EFBIG,
        ErrorKind::NoSpace => libc::ENOSPC,
        ErrorKind::Backend => libc::EIO,
        ErrorKind::InvalidPath | ErrorKind::InvalidOperation => return None,
    })
}
