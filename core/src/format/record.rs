//! Records: a header, a key and a value, valid at one position of one log.

use super::{Seed, field};
use crate::{Key, Millis, Platform};

/// Records start at multiples of this.
pub(crate) const RECORD_ALIGN: usize = 16;

/// The expiry of a record that has none.
pub(crate) const NEVER: Millis = Millis::MAX;

/// Keeps a user's record from passing for one of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Value = 1,
    Summary = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Record<'a> {
    pub role: Role,
    pub key: &'a [u8],
    pub value: &'a [u8],
    pub expires: Millis,
    /// The key's space. A summary has its segment's number here.
    pub space: u64,
    /// Of the key and value, so it can be computed before the position is known.
    crc: u32,
}

pub(crate) type Header = [u8; Record::HEADER_LEN];

impl<'a> Record<'a> {
    pub const HEADER_LEN: usize = 32;

    pub fn new<P: Platform>(role: Role, key: &'a [u8], value: &'a [u8]) -> Self {
        Self { crc: P::crc32c(&[key, value]), ..Self::unchecked(role, key, value) }
    }

    /// A record with no checksum, which will only ever be in RAM.
    pub fn unchecked(role: Role, key: &'a [u8], value: &'a [u8]) -> Self {
        Self { role, key, value, expires: NEVER, space: 0, crc: 0 }
    }

    /// The room in the log for a key and value of `body_len` bytes together.
    pub const fn len_for(body_len: usize) -> usize {
        (Self::HEADER_LEN + body_len).next_multiple_of(RECORD_ALIGN)
    }

    pub fn stored_len(&self) -> u64 {
        Self::len_for(self.key.len() + self.value.len()) as u64
    }

    /// Where the value starts in the stored record.
    pub fn value_offset(&self) -> usize {
        Self::HEADER_LEN + self.key.len()
    }

    #[inline]
    pub fn header(&self, seed: Seed, position: u64) -> Header {
        self.header_for(self.value.len(), seed, position)
    }

    #[inline]
    fn header_for(&self, value_len: usize, seed: Seed, position: u64) -> Header {
        let lengths = value_len as u64 | (self.key.len() as u64) << 32 | (self.role as u64) << 48;
        let crc = u64::from(self.crc);
        let check = seed.check(&[position, crc, lengths, self.expires, self.space]);
        let words = [u64::from(check) | crc << 32, lengths, self.expires, self.space];
        field(words.map(u64::to_le_bytes).as_flattened(), 0)
    }

    /// The record at the start of `bytes`, if it is whole and was written for this very place.
    pub fn parse<P: Platform>(
        role: Role,
        bytes: &'a [u8],
        seed: Seed,
        position: u64,
    ) -> Option<Self> {
        let (header, body) = bytes.split_first_chunk::<{ Record::HEADER_LEN }>()?;
        let value_len = u32::from_le_bytes(field(header, 8));
        let key_len = u16::from_le_bytes(field(header, 12));
        let (key, rest) = body.split_at_checked(key_len.into())?;
        let record = Self {
            expires: u64::from_le_bytes(field(header, 16)),
            space: u64::from_le_bytes(field(header, 24)),
            ..Self::new::<P>(role, key, rest.get(..value_len as usize)?)
        };
        (record.header(seed, position) == *header).then_some(record)
    }

    /// The value's length and expiry, if `bytes` start with the header and key of a record
    /// that was written for this very key and place. The value is left unchecked.
    pub fn parse_head(
        bytes: &[u8],
        key: Key,
        seed: Seed,
        position: u64,
    ) -> Option<(usize, Millis)> {
        let (header, body) = bytes.split_first_chunk::<{ Record::HEADER_LEN }>()?;
        let value_len = u32::from_le_bytes(field(header, 8)) as usize;
        let record = Record {
            crc: u32::from_le_bytes(field(header, 4)),
            expires: u64::from_le_bytes(field(header, 16)),
            space: key.space,
            ..Record::unchecked(Role::Value, key.bytes, &[])
        };
        (body.starts_with(key.bytes) && record.header_for(value_len, seed, position) == *header)
            .then_some((value_len, record.expires))
    }
}
