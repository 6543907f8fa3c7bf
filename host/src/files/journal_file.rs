//! The journal, mapped into memory: a store there costs no system call, and outlives the process.

#![expect(unsafe_code, reason = "a shared mapping has no safe view")]

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::{io, slice};

use memmap2::MmapRaw;

pub(crate) struct JournalFile {
    file: File,
    map: MmapRaw,
}

impl JournalFile {
    pub fn map(file: File) -> io::Result<Self> {
        Ok(Self { map: MmapRaw::map_raw(&file)?, file })
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, writable, and lives as long as `self`.
        // Any bits are a valid `AtomicU64`, and only atomics ever touch it, so
        // even another process's writes can do no more than fail a check.
        unsafe { slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len() / 8) }
    }

    pub fn sync(&self) -> io::Result<()> {
        self.map.flush()
    }

    pub fn file(&self) -> &File {
        &self.file
    }
}
