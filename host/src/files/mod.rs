//! The data directory: its two files, their lock and their room.

pub mod check;
mod data_file;
mod journal_file;

use std::fs::{DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use ragfs_core::{Disk, Layout, Opening};

pub use self::data_file::DataFile;
use self::journal_file::JournalFile;
use crate::OpenError;
use crate::disk_io::IoCounter;
use crate::platform::Os;

/// The name of the file that holds the superblock and the logs.
pub const DATA_FILE: &str = "ragfs.data";
/// The name of the file that holds the journal.
pub const JOURNAL_FILE: &str = "ragfs.journal";
/// How long a start waits for a dying process to let go of what it holds.
pub const RELEASE_WAIT: Duration = Duration::from_secs(2);

const OWNER_ONLY: u32 = 0o600;

/// The open files of a locked directory.
pub(crate) struct Files {
    pub data: Arc<DataFile>,
    pub journal: JournalFile,
    /// The data file's length when it was opened.
    pub found_len: u64,
    pub reads: IoCounter,
    pub writes: IoCounter,
}

impl Files {
    pub fn open(dir: &Path, layout: &Layout) -> Result<Self, OpenError> {
        let (data_path, journal_path) = (dir.join(DATA_FILE), dir.join(JOURNAL_FILE));
        let data = lock_directory(dir)?;
        check_version(dir, &data, layout.block)?;
        // Locked too, in case someone has removed the data file of a running store.
        let journal = open_locked(dir, &journal_path)?;

        let found_len = data.metadata().map_err(OpenError::io("examine", &data_path))?.len();
        check_room(dir, [&data, &journal], layout)?;
        for (file, len) in [&data, &journal].into_iter().zip(file_lengths(layout)) {
            claim(file, len).map_err(OpenError::io("allocate the store's files in", dir))?;
        }
        // A file that a power loss can take away could leave the other looking whole.
        File::open(dir).and_then(|dir| dir.sync_all()).map_err(OpenError::io("sync", dir))?;

        let journal = JournalFile::map(journal).map_err(OpenError::io("map", &journal_path))?;
        Ok(Self {
            data: Arc::new(DataFile::new(data, data_path, layout.block)),
            journal,
            found_len,
            reads: IoCounter::default(),
            writes: IoCounter::default(),
        })
    }

    /// Lets the next store in, though handles to this one may remain.
    pub fn unlock(&self) -> io::Result<()> {
        self.journal.file().unlock()?;
        self.data.file().unlock()
    }
}

/// The core's view of the files. Its futures block, and so are ready at once.
/// A store in RAM has no files, and does no I/O.
pub(crate) struct FileDisk<'a>(pub Option<&'a Files>);

impl FileDisk<'_> {
    fn files(&self) -> io::Result<&Files> {
        self.0.ok_or(io::ErrorKind::Unsupported.into())
    }
}

impl Disk for FileDisk<'_> {
    type Error = io::Error;

    async fn read(&mut self, offset: u64, buf: &mut [u8]) -> io::Result<()> {
        self.files()?.reads.record(buf.len());
        self.files()?.data.read_at(offset, buf)
    }

    async fn write(&mut self, offset: u64, buf: &[u8]) -> io::Result<()> {
        self.files()?.writes.record(buf.len());
        self.files()?.data.write_at(offset, buf)
    }

    async fn sync(&mut self) -> io::Result<()> {
        self.files()?.journal.sync()?;
        self.files()?.data.file().sync_data()
    }
}

/// Makes `dir` if it is missing, and keeps every store out of it while the result is open.
pub fn lock_directory(dir: &Path) -> Result<File, OpenError> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .map_err(OpenError::io("create", dir))?;
    // The lock is on the open file that does the writes, so a killed process
    // holds it until its last write has landed.
    open_locked(dir, &dir.join(DATA_FILE))
}

fn open_locked(dir: &Path, path: &Path) -> Result<File, OpenError> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(OWNER_ONLY);
    let file = options.open(path).map_err(OpenError::io("open", path))?;
    let deadline = Instant::now() + RELEASE_WAIT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(OpenError::io("lock", path)(error)),
            Err(_) if Instant::now() >= deadline => return Err(OpenError::InUse(dir.into())),
            Err(_) => thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// Refuses a store from a later release. One that can't be read is left to recovery.
fn check_version(dir: &Path, data: &File, block: usize) -> Result<(), OpenError> {
    let mut first_block = vec![0; block];
    if data_file::read_or_zeros(data, 0, &mut first_block).is_err() {
        return Ok(());
    }
    Opening::<Os>::check_version(&first_block).map_err(|error| OpenError::from_core(error, dir))
}

/// Of the data file and the journal.
fn file_lengths(layout: &Layout) -> [u64; 2] {
    [layout.data_bytes(), 8 * layout.journal_words() as u64]
}

/// The bytes that the store's files need, if there is room for them.
fn check_room<'a>(
    dir: &Path,
    files: impl IntoIterator<Item = &'a File>,
    layout: &Layout,
) -> Result<u64, OpenError> {
    let needed = file_lengths(layout).into_iter().sum();
    let available = room_for(dir, files).map_err(OpenError::io("examine", dir))?;
    if needed > available {
        return Err(OpenError::NoSpace { dir: dir.into(), needed, available });
    }
    Ok(needed)
}

/// The filesystem's free space, and what `files` hold of it already.
fn room_for<'a>(dir: &Path, files: impl IntoIterator<Item = &'a File>) -> io::Result<u64> {
    let filesystem = rustix::fs::statvfs(dir)?;
    if filesystem.f_blocks == 0 {
        // It doesn't say, as with ramfs.
        return Ok(u64::MAX);
    }
    let held = files.into_iter().map(|file| Ok(file.metadata()?.blocks() * 512));
    Ok(filesystem.f_bavail * filesystem.f_frsize + held.sum::<io::Result<u64>>()?)
}

/// Makes the file ours alone, and gives it all of its blocks now, so that no write finds the disk full.
fn claim(file: &File, len: u64) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
    }
    #[cfg(target_os = "linux")]
    if metadata.blocks() * 512 < len {
        let allocate = || rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, len);
        match rustix::io::retry_on_intr(allocate) {
            Ok(()) | Err(rustix::io::Errno::OPNOTSUPP) => {}
            Err(errno) => {
                // It may have taken all the free space before it failed.
                file.set_len(metadata.len())?;
                return Err(errno.into());
            }
        }
    }
    if metadata.len() == len { Ok(()) } else { file.set_len(len) }
}
