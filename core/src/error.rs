//! Why a call was refused.

use crate::{FORMAT_VERSION, MAX_KEY_LEN};

/// Why a request failed. Only [`Error::Storage`] changes anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The key is longer than [`MAX_KEY_LEN`].
    #[error("the key has {len} bytes, and the limit is {MAX_KEY_LEN}")]
    KeyTooLong {
        /// The key's length.
        len: usize,
    },
    /// The key and value don't fit a region or, with no disk, the RAM tier.
    #[error("the value has {len} bytes, and the store takes at most {max} under this key")]
    ValueTooLarge {
        /// The value's length.
        len: usize,
        /// The longest value that would fit.
        max: usize,
    },
    /// The disk is failing writes. The put removed the key's old value instead.
    #[error("the disk is failing writes, so the key was removed instead")]
    Storage,
    /// The key no longer has the version that the change was for.
    #[error("the key has changed meanwhile")]
    Changed,
    /// The store has been closed.
    #[error("the store is closed")]
    Closed,
}

/// Why the engine could not open. Damage is never a reason.
#[derive(Debug, thiserror::Error)]
pub enum OpenError<E> {
    /// The data is from a later release, and was left untouched.
    #[error("the data has format version {0}, and this release reads version {FORMAT_VERSION}")]
    NewerFormat(u32),
    /// The disk would not record that the store is in use.
    #[error(transparent)]
    Disk(E),
}
