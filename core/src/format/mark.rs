//! Marks: the history of a log, one for everything that happened in it.

use super::{RECORD_ALIGN, field};

/// What a mark does to its key on replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Nothing: the bytes are a summary, or a record that never counted.
    Gap = 0,
    /// The record is the key's new value.
    Put = 1,
    /// The record is the key's current value, copied forward.
    Copy = 2,
    /// The key has no value.
    Delete = 3,
}

impl Kind {
    pub fn holds_value(self) -> bool {
        matches!(self, Self::Put | Self::Copy)
    }
}

/// A mark stands for the next `len` bytes of its log, so it needs no position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub hash: u64,
    pub kind: Kind,
    pub len: u64,
}

impl Mark {
    pub const ENCODED_LEN: usize = 12;

    /// The length and kind, packed.
    #[inline]
    pub fn shape(self) -> u32 {
        ((self.len / RECORD_ALIGN as u64) as u32) << 2 | self.kind as u32
    }

    #[inline]
    pub fn from_shape(hash: u64, shape: u32) -> Self {
        Self {
            hash,
            kind: [Kind::Gap, Kind::Put, Kind::Copy, Kind::Delete][shape as usize & 3],
            len: u64::from(shape >> 2) * RECORD_ALIGN as u64,
        }
    }

    #[inline]
    pub fn encode(self) -> [u8; Self::ENCODED_LEN] {
        let mut bytes = [0; Self::ENCODED_LEN];
        bytes[..8].copy_from_slice(&self.hash.to_le_bytes());
        bytes[8..].copy_from_slice(&self.shape().to_le_bytes());
        bytes
    }

    #[inline]
    pub fn decode(bytes: &[u8; Self::ENCODED_LEN]) -> Self {
        Self::from_shape(u64::from_le_bytes(field(bytes, 0)), u32::from_le_bytes(field(bytes, 8)))
    }
}
