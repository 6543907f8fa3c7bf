//! Keys and values as an SDK sees them.
//!
//! A frame is the value, its name, the stamp of its write, and a CRC-32C of those. So it is
//! never empty, and bytes that are torn or another key's are a miss.

use std::ffi::CStr;

use bytes::Bytes;
use ragfs_host::crc32c;

const PREFIX: &[u8] = b"ragfs-";
const NAME_LEN: usize = PREFIX.len() + 32;

/// The bytes that a frame adds to a value.
pub(super) const OVERHEAD: usize = NAME_LEN + size_of::<Stamp>() + size_of::<u32>();

/// Tells one write from all others: its writer's random id, then its sequence number there.
pub(super) type Stamp = u128;

/// Any key, in an alphabet and a length that every SDK takes: 128 bits of its hash, in hex.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name([u8; NAME_LEN + 1]);

impl Name {
    /// The name of `key`.
    pub fn of(key: &[u8]) -> Self {
        let mut name = [0; NAME_LEN + 1];
        name[..PREFIX.len()].copy_from_slice(PREFIX);
        name[PREFIX.len()..NAME_LEN].copy_from_slice(&blake3::hash(key).to_hex().as_bytes()[..32]);
        Self(name)
    }

    /// Its text.
    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).expect("the last byte is 0")
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0[..NAME_LEN]
    }
}

pub(super) fn seal(name: &Name, value: &[u8], stamp: Stamp) -> Vec<u8> {
    let (name, stamp) = (name.as_bytes(), &stamp.to_le_bytes());
    [value, name, stamp, &crc32c(&[value, name, stamp]).to_le_bytes()].concat()
}

/// The value and its stamp, if this is a whole frame for `name`.
pub(super) fn open(name: &Name, mut frame: Bytes) -> Option<(Bytes, Stamp)> {
    let (summed, sum) = frame.split_last_chunk()?;
    let (named, stamp) = summed.split_last_chunk()?;
    let (len, stamp) = (named.strip_suffix(name.as_bytes())?.len(), Stamp::from_le_bytes(*stamp));
    if crc32c(&[summed]) != u32::from_le_bytes(*sum) {
        return None;
    }
    frame.truncate(len);
    Some((frame, stamp))
}
