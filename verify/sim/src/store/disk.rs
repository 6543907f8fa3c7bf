//! The simulated machine's disk, and all that it does wrong.

use ragfs_core::Disk;

use super::Machine;

pub(super) const SECTOR: usize = 512;

/// The chance that an operation on the disk goes wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Faults {
    /// A read returns an error.
    pub failed_reads: f64,
    /// A write or sync returns an error. A write leaves some sectors old, some new, and some garbage.
    pub failed_writes: f64,
    /// A write succeeds, and changes nothing.
    pub lost_writes: f64,
    /// A read or write succeeds, somewhere else in the file.
    pub misdirections: f64,
    /// A read or write succeeds, but for one bit.
    pub flipped_bits: f64,
    /// Every write stops short and fails, and so does every sync.
    pub is_full: bool,
}

impl Machine {
    /// Visits a transfer's sectors in any order, while other tasks run in between.
    async fn each_sector(&self, offset: u64, len: usize, mut visit: impl FnMut(&mut [u8], usize)) {
        assert!((offset as usize | len).is_multiple_of(SECTOR), "unaligned I/O: {len} at {offset}");
        let room = self.files.borrow().data.len() - len;
        let start = match self.chance(self.faults.get().misdirections) {
            true => self.below((room / SECTOR) as u64 + 1) as usize * SECTOR,
            false => offset as usize,
        };
        let mut sectors: Vec<usize> = (0..len).step_by(SECTOR).collect();
        self.rng.borrow_mut().shuffle(&mut sectors);
        for at in sectors {
            self.disk_step().await;
            visit(&mut self.files.borrow_mut().data[start + at..][..SECTOR], at);
        }
        self.disk_step().await;
    }

    /// Copies one of the sectors of a transfer of `len` bytes.
    fn copy_sector(&self, to: &mut [u8], from: &[u8], len: usize) {
        to[..SECTOR].copy_from_slice(&from[..SECTOR]);
        if self.chance(self.faults.get().flipped_bits * SECTOR as f64 / len as f64) {
            to[self.below(SECTOR as u64) as usize] ^= 1 << self.below(8);
        }
    }
}

impl Disk for &Machine {
    type Error = ();

    async fn read(&mut self, offset: u64, buf: &mut [u8]) -> Result<(), ()> {
        if self.chance(self.faults.get().failed_reads) {
            return Err(());
        }
        let len = buf.len();
        let read = |sector: &mut [u8], at| self.copy_sector(&mut buf[at..], sector, len);
        self.each_sector(offset, len, read).await;
        Ok(())
    }

    async fn write(&mut self, offset: u64, buf: &[u8]) -> Result<(), ()> {
        let (faults, len) = (self.faults.get(), buf.len());
        let is_torn = self.chance(faults.failed_writes);
        let written = match () {
            () if faults.is_full => self.below(len as u64 + 1) as usize / SECTOR * SECTOR,
            () if self.chance(faults.lost_writes) => 0,
            () => len,
        };
        let write = |sector: &mut [u8], at: usize| match if is_torn { self.below(3) } else { 0 } {
            0 if at < written => self.copy_sector(sector, &buf[at..], len),
            1 => self.rng.borrow_mut().fill(sector),
            _ => {}
        };
        self.each_sector(offset, len, write).await;
        if is_torn || faults.is_full { Err(()) } else { Ok(()) }
    }

    async fn sync(&mut self) -> Result<(), ()> {
        self.disk_step().await;
        if self.faults.get().is_full || self.chance(self.faults.get().failed_writes) {
            return Err(());
        }
        self.synced.borrow_mut().clone_from(&self.files.borrow());
        self.disk_step().await;
        Ok(())
    }
}
