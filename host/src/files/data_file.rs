//! The data file, on direct I/O where its filesystem has it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const MIN_SECTOR: usize = 512;
/// A failing disk fails a great many requests, and the log needs one line for them.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// The open data file, which a [`Device`](crate::device::Device) reads.
#[derive(Debug)]
pub struct DataFile {
    file: File,
    path: PathBuf,
    /// The alignment of direct I/O, if that is in use.
    direct: Option<usize>,
    last_report: Mutex<Option<Instant>>,
    #[cfg(target_os = "linux")]
    pub(crate) relay: crate::device::Relay,
}

impl DataFile {
    pub(super) fn new(file: File, path: PathBuf, block: usize) -> Self {
        let direct = enable_direct_io(&file, block).inspect_err(|error| {
            tracing::warn!("using buffered I/O, as {} has no direct I/O: {error}", path.display());
        });
        Self {
            direct: direct.ok(),
            file,
            path,
            last_report: Mutex::new(None),
            #[cfg(target_os = "linux")]
            relay: crate::device::Relay::new(),
        }
    }

    /// Fills `buf` from `offset`, on this thread. Past the end of the file it reads zeros.
    pub fn read_at(&self, offset: u64, buf: &mut [u8]) -> io::Result<()> {
        read_or_zeros(&self.file, offset, buf).inspect_err(|error| self.report("read", error))
    }

    pub(super) fn write_at(&self, offset: u64, buf: &[u8]) -> io::Result<()> {
        self.file.write_all_at(buf, offset).inspect_err(|error| self.report("write", error))
    }

    pub(crate) fn dir(&self) -> Option<&Path> {
        self.path.parent()
    }

    pub(crate) fn is_direct(&self) -> bool {
        self.direct.is_some()
    }

    /// What a read's offset, length and buffer must be multiples of.
    pub(crate) fn sector(&self) -> usize {
        self.direct.unwrap_or(MIN_SECTOR)
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    fn report(&self, verb: &str, error: &io::Error) {
        let mut last = self.last_report.lock();
        if last.is_none_or(|last| last.elapsed() >= REPORT_INTERVAL) {
            *last = Some(Instant::now());
            tracing::error!("cannot {verb} {}: {error}", self.path.display());
        }
    }
}

impl AsFd for DataFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

pub(super) fn read_or_zeros(file: &File, mut offset: u64, mut buf: &mut [u8]) -> io::Result<()> {
    while !buf.is_empty() {
        match file.read_at(buf, offset) {
            Ok(0) => break,
            Ok(len) => (offset, buf) = (offset + len as u64, &mut buf[len..]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    buf.fill(0);
    Ok(())
}

/// Returns the alignment that direct I/O needs.
#[cfg(target_os = "linux")]
pub(super) fn enable_direct_io(file: &File, block: usize) -> io::Result<usize> {
    use rustix::fs::{AtFlags, OFlags, StatxFlags, fcntl_getfl, fcntl_setfl, fstatfs, statx};

    const TMPFS_MAGIC: rustix::fs::FsWord = 0x0102_1994;
    if fstatfs(file)?.f_type == TMPFS_MAGIC {
        // It takes the flag, and ignores it.
        return Err(io::Error::other("it is on tmpfs"));
    }
    // Kernels before 6.1, and some filesystems, don't say. A block suits them all.
    let stated = statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::DIOALIGN).ok();
    let stated = stated.filter(|stat| stat.stx_mask & StatxFlags::DIOALIGN.bits() != 0);
    let align =
        stated.map_or(block, |stat| stat.stx_dio_offset_align.max(stat.stx_dio_mem_align) as usize);
    if align == 0 || align > block {
        return Err(io::Error::other(format!(
            "its filesystem has none in blocks of {block} bytes"
        )));
    }
    fcntl_setfl(file, fcntl_getfl(file)? | OFlags::DIRECT)?;
    // Each read would check the access time. Only the file's owner may turn that off.
    _ = fcntl_setfl(file, fcntl_getfl(file)? | OFlags::NOATIME);
    Ok(align.max(MIN_SECTOR))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn enable_direct_io(_: &File, _: usize) -> io::Result<usize> {
    Err(io::Error::other("ragfs has it on Linux only"))
}
