//! The first block of the data file: what it holds, and whether it can be trusted.

use super::{FORMAT_VERSION, Secret, field};
use crate::{Layout, Platform};

const MAGIC: [u8; 8] = *b"ragfs\0\r\n";
/// The checksum covers this much. With the places of the magic, checksum and
/// version, it is fixed for all versions.
const CHECKED_LEN: usize = 512;
const WORDS_OFFSET: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Superblock {
    pub secret: Secret,
    /// No journal of this data has an earlier run.
    pub run: u64,
    /// Set when everything has been synced and nobody is writing.
    pub clean: bool,
    /// The boot during which the store was last opened. 0 is unknown.
    pub boot_id: u128,
    pub layout: [u64; 6],
}

/// Why a block is not a superblock that we can use.
pub(crate) enum Unusable {
    Blank,
    Damaged,
    Version(u32),
}

impl Superblock {
    /// The numbers that decide where things are stored.
    pub fn describe(layout: &Layout) -> [u64; 6] {
        [
            layout.block as u64,
            layout.logs as u64,
            layout.log_bytes,
            layout.segment_marks as u64,
            layout.journal_marks as u64,
            layout.directory_len as u64,
        ]
    }

    pub fn encode<P: Platform>(&self, block: &mut [u8]) {
        let boot_id = [self.boot_id as u64, (self.boot_id >> 64) as u64];
        let state = [self.run, self.clean.into()];
        let words = [self.secret.0, state, boot_id].into_iter().flatten().chain(self.layout);
        block.fill(0);
        block[..8].copy_from_slice(&MAGIC);
        block[12..16].copy_from_slice(&FORMAT_VERSION.to_le_bytes());
        for (bytes, word) in block[WORDS_OFFSET..].as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = word.to_le_bytes();
        }
        let crc = P::crc32c(&[&block[12..CHECKED_LEN]]);
        block[8..12].copy_from_slice(&crc.to_le_bytes());
    }

    pub fn decode<P: Platform>(block: &[u8]) -> Result<Self, Unusable> {
        if block.iter().all(|&byte| byte == 0) {
            return Err(Unusable::Blank);
        }
        let crc = u32::from_le_bytes(field(block, 8));
        if block[..8] != MAGIC || crc != P::crc32c(&[&block[12..CHECKED_LEN]]) {
            return Err(Unusable::Damaged);
        }
        let version = u32::from_le_bytes(field(block, 12));
        if version != FORMAT_VERSION {
            return Err(Unusable::Version(version));
        }
        let word = |at: usize| u64::from_le_bytes(field(block, WORDS_OFFSET + 8 * at));
        Ok(Self {
            secret: Secret([word(0), word(1)]),
            run: word(2),
            clean: word(3) == 1,
            boot_id: u128::from(word(4)) | u128::from(word(5)) << 64,
            layout: core::array::from_fn(|at| word(6 + at)),
        })
    }
}
