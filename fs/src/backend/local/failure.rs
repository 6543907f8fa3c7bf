//! The system's errors, as ours.

use std::io;

use rustix::io::Errno;

use crate::{ErrorKind, FsPath, Result};

pub(super) trait At<T> {
    /// The same outcome, with an error that names `path`.
    fn at(self, path: &FsPath) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &FsPath) -> Result<T> {
        use ErrorKind::*;
        self.map_err(|error| match kind_of(&error) {
            kind
            @ (NotFound | AlreadyExists | NotADirectory | IsADirectory | DirectoryNotEmpty) => {
                kind.at(path)
            }
            kind => kind.because(path, error),
        })
    }
}

pub(crate) fn kind_of(error: &io::Error) -> ErrorKind {
    use io::ErrorKind as Io;
    match (error.kind(), Errno::from_io_error(error)) {
        (Io::NotFound, _) => ErrorKind::NotFound,
        (Io::AlreadyExists, _) => ErrorKind::AlreadyExists,
        (Io::NotADirectory, _) => ErrorKind::NotADirectory,
        (Io::IsADirectory, _) => ErrorKind::IsADirectory,
        (Io::DirectoryNotEmpty, _) => ErrorKind::DirectoryNotEmpty,
        (Io::PermissionDenied | Io::ReadOnlyFilesystem, _) => ErrorKind::PermissionDenied,
        (Io::FileTooLarge, _) => ErrorKind::TooLarge,
        (Io::StorageFull | Io::QuotaExceeded, _) => ErrorKind::NoSpace,
        (Io::InvalidFilename, _) | (_, Some(Errno::LOOP)) => ErrorKind::InvalidPath,
        (Io::InvalidInput | Io::CrossesDevices | Io::ResourceBusy | Io::ExecutableFileBusy, _)
        | (_, Some(Errno::NXIO)) => ErrorKind::InvalidOperation,
        _ => ErrorKind::Backend,
    }
}

/// Refuses all but a regular file.
pub(super) fn require_file(status: &cap_std::fs::Metadata) -> io::Result<()> {
    if status.is_file() {
        Ok(())
    } else if status.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is neither a file nor a directory"))
    }
}
