//! The bytes that outlive the process. `docs/format.md` describes them.

mod journal;
mod mark;
mod record;
mod secret;
mod summary;
mod superblock;

pub(crate) use journal::{Checkpoint, Journal};
pub(crate) use mark::{Kind, Mark};
pub(crate) use record::{Header, NEVER, RECORD_ALIGN, Record, Role};
pub(crate) use secret::{Secret, Seed};
pub(crate) use summary::Summary;
pub(crate) use superblock::{Superblock, Unusable};

/// The version of the format that this release reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// The longest key, in bytes.
pub const MAX_KEY_LEN: usize = 4096;

/// The `N` bytes at `at`, for `from_le_bytes`.
#[inline]
pub(crate) fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    let mut field = [0; N];
    field.copy_from_slice(&bytes[at..at + N]);
    field
}
