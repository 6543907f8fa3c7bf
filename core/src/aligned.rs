//! Buffers for direct I/O.

use alloc::{vec, vec::Vec};
use core::ops::{Deref, DerefMut};

/// Zeroed bytes at an aligned address.
#[derive(Debug, Default)]
pub struct AlignedBuf {
    bytes: Vec<u8>,
    start: usize,
    len: usize,
}

impl AlignedBuf {
    /// Allocates `len` bytes at a multiple of `align`, a power of two.
    pub fn new(len: usize, align: usize) -> Self {
        let bytes = vec![0; len + align - 1];
        let start = bytes.as_ptr().addr().wrapping_neg() & (align - 1);
        Self { bytes, start, len }
    }

    /// The whole allocation, and where in it the aligned bytes start.
    pub fn into_parts(self) -> (Vec<u8>, usize) {
        (self.bytes, self.start)
    }
}

impl Deref for AlignedBuf {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..][..self.len]
    }
}

impl DerefMut for AlignedBuf {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..][..self.len]
    }
}

/// Rounds `value` down to a multiple of `align`, a power of two.
#[inline]
pub(crate) fn align_down(value: u64, align: usize) -> u64 {
    value & !(align as u64 - 1)
}

/// Rounds `value` up to a multiple of `align`, a power of two.
#[inline]
pub(crate) fn align_up(value: u64, align: usize) -> u64 {
    align_down(value + align as u64 - 1, align)
}
