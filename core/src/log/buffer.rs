//! The circle of memory that holds a log's newest bytes.

use alloc::{boxed::Box, vec};

/// Bytes addressed by log position. Each overwrites the one a lap before it.
#[derive(Default)]
pub(crate) struct Buffer(Box<[u8]>);

impl Buffer {
    pub fn new(len: usize) -> Self {
        Self(vec![0; len].into())
    }

    pub fn len(&self) -> u64 {
        self.0.len() as u64
    }

    #[inline]
    pub fn write(&mut self, position: u64, bytes: &[u8]) {
        let start = (position % self.len()) as usize;
        let (first, wrapped) = bytes.split_at(bytes.len().min(self.0.len() - start));
        self.0[start..][..first.len()].copy_from_slice(first);
        self.0[..wrapped.len()].copy_from_slice(wrapped);
    }

    /// A byte in each of the few cache lines that come after `position`.
    #[inline]
    pub fn lines_after(&self, position: u64) -> impl Iterator<Item = &u8> {
        self.0[(position % self.len()) as usize..].iter().step_by(64).skip(1).take(4)
    }

    pub fn read(&self, position: u64, bytes: &mut [u8]) {
        let start = (position % self.len()) as usize;
        let (first, wrapped) = bytes.split_at_mut(bytes.len().min(self.0.len() - start));
        first.copy_from_slice(&self.0[start..][..first.len()]);
        wrapped.copy_from_slice(&self.0[..wrapped.len()]);
    }
}
