//! How a failure or a panic becomes a result and a message.

use std::any::Any;
use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::c_char;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ragfs_host::{Error, Forked, OpenError};

/// How a call ended. A later release may add values.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ragfs_result {
    /// It worked.
    Ok = 0,
    /// The key has no value, or there is no such file.
    NotFound = 1,
    /// The value is longer than the buffer.
    BufferTooSmall = 2,
    /// A pointer that is needed is null.
    NullPointer = 3,
    /// A length, setting, config or pattern can't be right, or the call can't apply.
    InvalidArgument = 4,
    /// A key, value or file is over its limit.
    TooLarge = 5,
    /// The store has been closed.
    Closed = 6,
    /// The handle was opened before a fork, and this is the child.
    Forked = 7,
    /// Another store has the directory.
    InUse = 8,
    /// The directory is from a later release.
    NewerFormat = 9,
    /// The disk has too little room.
    NoSpace = 10,
    /// The disk, the system or the backend failed. A put has removed the key instead. A change
    /// to a file may have been made, in part or whole.
    Io = 11,
    /// The library has a bug.
    Panic = 12,
    /// The path is taken.
    AlreadyExists = 13,
    /// The path, or one above it, is a file.
    NotADirectory = 14,
    /// The path is a directory.
    IsADirectory = 15,
    /// The directory has entries.
    DirectoryNotEmpty = 16,
    /// The path has a `..`, is too long, or isn't UTF-8.
    InvalidPath = 17,
    /// The backend doesn't allow it.
    PermissionDenied = 18,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    result: ragfs_result,
    message: Cow<'static, str>,
}

thread_local! {
    /// It has no destructor, so it is still there for a call from `atexit`.
    static LAST_ERROR: RefCell<[u8; 1024]> = const { RefCell::new([0; 1024]) };
}

/// Says in one line why this thread's last failed call failed. It is never null, and lasts until
/// another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr().cast())
}

/// Runs the body of an exported function.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Result) -> ragfs_result {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => ragfs_result::Ok,
        Ok(Err(failure)) => failure.report(),
        Err(panic) => Failure::from_panic(&*panic).report(),
    }
}

/// Drops what a `_free` function was given, which may close files and join threads.
pub(crate) fn free<T>(owned: T) {
    guard(|| {
        drop(owned);
        Ok(())
    });
}

impl Failure {
    /// A miss is common, so its message takes no allocation.
    pub const MISS: Self =
        Self { result: ragfs_result::NotFound, message: Cow::Borrowed("the key has no value") };

    #[cold]
    pub fn new(result: ragfs_result, message: impl Display) -> Self {
        Self { result, message: message.to_string().replace(['\0', '\n'], " ").into() }
    }

    #[cold]
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ragfs_result::InvalidArgument, message)
    }

    #[cold]
    fn from_panic(panic: &(dyn Any + Send)) -> Self {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::new(ragfs_result::Panic, format_args!("ragfs has a bug, and panicked: {cause}"))
    }

    fn report(self) -> ragfs_result {
        LAST_ERROR.with_borrow_mut(|kept| {
            let len = self.message.floor_char_boundary(kept.len() - 1);
            kept[..len].copy_from_slice(&self.message.as_bytes()[..len]);
            kept[len] = 0;
        });
        self.result
    }
}

impl From<Forked> for Failure {
    fn from(error: Forked) -> Self {
        Self::new(ragfs_result::Forked, error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let result = match error {
            Error::KeyTooLong { .. } | Error::ValueTooLarge { .. } => ragfs_result::TooLarge,
            Error::Closed => ragfs_result::Closed,
            _ => ragfs_result::Io,
        };
        Self::new(result, error)
    }
}

impl From<OpenError> for Failure {
    fn from(error: OpenError) -> Self {
        let result = match error {
            OpenError::Size(_) => ragfs_result::InvalidArgument,
            OpenError::InUse(_) => ragfs_result::InUse,
            OpenError::NewerFormat { .. } => ragfs_result::NewerFormat,
            OpenError::NoSpace { .. } => ragfs_result::NoSpace,
            _ => ragfs_result::Io,
        };
        Self::new(result, error)
    }
}

#[cfg(feature = "fs-base")]
impl From<ragfs_fs::Error> for Failure {
    fn from(error: ragfs_fs::Error) -> Self {
        use ragfs_fs::ErrorKind;
        let result = match error.kind() {
            ErrorKind::NotFound => ragfs_result::NotFound,
            ErrorKind::AlreadyExists => ragfs_result::AlreadyExists,
            ErrorKind::NotADirectory => ragfs_result::NotADirectory,
            ErrorKind::IsADirectory => ragfs_result::IsADirectory,
            ErrorKind::DirectoryNotEmpty => ragfs_result::DirectoryNotEmpty,
            ErrorKind::InvalidPath => ragfs_result::InvalidPath,
            ErrorKind::InvalidOperation => ragfs_result::InvalidArgument,
            ErrorKind::PermissionDenied => ragfs_result::PermissionDenied,
            ErrorKind::TooLarge => ragfs_result::TooLarge,
            ErrorKind::NoSpace => ragfs_result::NoSpace,
            ErrorKind::Backend => ragfs_result::Io,
        };
        Self::new(result, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last() -> String {
        LAST_ERROR.with_borrow(|message| {
            std::ffi::CStr::from_bytes_until_nul(message).unwrap().to_str().unwrap().into()
        })
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        guard(|| Err(Failure::invalid("é".repeat(600))));
        assert_eq!(last(), "é".repeat(511));
    }

    #[test]
    fn a_panic_becomes_a_result_and_one_line() {
        assert_eq!(guard(|| panic!("plain")), ragfs_result::Panic);
        assert_eq!(last(), "ragfs has a bug, and panicked: plain");
        let cause = String::from("a\0b\nc");
        assert_eq!(guard(|| panic!("{cause}")), ragfs_result::Panic);
        assert_eq!(last(), "ragfs has a bug, and panicked: a b c");
    }

    #[test]
    fn a_panic_in_a_free_stays_there() {
        struct Faulty;
        impl Drop for Faulty {
            fn drop(&mut self) {
                panic!("in drop");
            }
        }
        free(Faulty);
        assert!(last().ends_with("in drop"));
    }
}
