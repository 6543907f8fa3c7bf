//! The header of an entry in the RAM tier's arena. Its key and value follow it.

use crate::Millis;
use crate::format::field;

/// Smaller entries are padded, so that the arena fills before its table does.
pub(super) const MIN_SIZE: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Item {
    pub hash: u64,
    pub expires: Millis,
    pub value_len: usize,
    pub key_len: usize,
    pub state: State,
}

#[derive(Clone, Copy, Default)]
pub(super) struct State {
    /// S3-FIFO's count of hits, up to 3.
    pub frequency: u8,
    /// Hit since the disk tier last heard of it.
    pub hit: bool,
    /// In the main queue only because that has room to spare.
    pub guest: bool,
    pub removed: bool,
}

impl Item {
    pub const HEADER_LEN: usize = 24;
    const STATE_OFFSET: usize = 22;

    /// The room that the entry takes.
    #[inline]
    pub fn size(&self) -> usize {
        (Self::HEADER_LEN + self.key_len + self.value_len).next_multiple_of(8).max(MIN_SIZE)
    }

    #[inline]
    pub fn read(entry: &[u8]) -> Self {
        let header: [u8; Self::HEADER_LEN] = field(entry, 0);
        let state = header[Self::STATE_OFFSET];
        Self {
            hash: u64::from_ne_bytes(field(&header, 0)),
            expires: u64::from_ne_bytes(field(&header, 8)),
            value_len: u32::from_ne_bytes(field(&header, 16)) as usize,
            key_len: u16::from_ne_bytes(field(&header, 20)).into(),
            state: State {
                frequency: state & 3,
                hit: state & 4 != 0,
                removed: state & 8 != 0,
                guest: state & 16 != 0,
            },
        }
    }

    #[inline]
    pub fn write(&self, entry: &mut [u8]) {
        entry[..8].copy_from_slice(&self.hash.to_ne_bytes());
        entry[8..16].copy_from_slice(&self.expires.to_ne_bytes());
        entry[16..20].copy_from_slice(&(self.value_len as u32).to_ne_bytes());
        entry[20..22].copy_from_slice(&(self.key_len as u16).to_ne_bytes());
        self.state.write(entry);
    }
}

impl State {
    #[inline]
    pub fn write(self, entry: &mut [u8]) {
        entry[Item::STATE_OFFSET] = self.frequency
            | u8::from(self.hit) << 2
            | u8::from(self.removed) << 3
            | u8::from(self.guest) << 4;
    }
}
