//! Tries what opening a store needs, without opening it.
//!
//! Nothing here changes or locks a store, or leaves a file or directory behind.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use ragfs_core::{AlignedBuf, SizeError};

use super::{DATA_FILE, JOURNAL_FILE, check_room, check_version, data_file, room_for};
use crate::{OpenError, Options, Store};

const BLOCK: usize = 4096;

/// Checks that the sizes fit together, and fit the machine's memory.
pub fn sizes(options: &Options) -> Result<(), SizeError> {
    options.plan().map(drop)
}

/// Checks that `dir` can be written to, or made, and that a store in it is of a format we read.
pub fn directory(dir: &Path) -> Result<(), OpenError> {
    let nearest = nearest_existing(dir);
    tempfile::tempfile_in(nearest).map_err(OpenError::io("write to", nearest))?;
    existing(dir, JOURNAL_FILE)?;
    existing(dir, DATA_FILE)?.map_or(Ok(()), |data| check_version(dir, &data, BLOCK))
}

/// Checks that the disk has room for the store's files, and returns their size.
pub fn free_space(options: &Options) -> Result<u64, OpenError> {
    let (Some(dir), Some(layout)) = (&options.data_dir, options.plan()?.layout) else {
        return Ok(0);
    };
    let files = [existing(dir, DATA_FILE)?, existing(dir, JOURNAL_FILE)?];
    check_room(nearest_existing(dir), files.iter().flatten(), &layout)
}

/// Checks that the disk has room for `needed` bytes, in place of the files that are in `dir`.
pub fn room_to_refill(dir: &Path, needed: u64) -> Result<(), OpenError> {
    let files = dir.read_dir().into_iter().flatten().filter_map(|file| file.ok()?.metadata().ok());
    let free = room_for(nearest_existing(dir), []).map_err(OpenError::io("examine", dir))?;
    let available = free.saturating_add(files.map(|file| file.blocks() * 512).sum());
    if needed > available {
        return Err(OpenError::NoSpace { dir: dir.into(), needed, available });
    }
    Ok(())
}

/// Writes and reads a block with direct I/O, on the filesystem of `dir`.
pub fn direct_io(dir: &Path) -> io::Result<()> {
    let file = tempfile::tempfile_in(nearest_existing(dir))?;
    data_file::enable_direct_io(&file, BLOCK)?;
    let mut block = AlignedBuf::new(BLOCK, BLOCK);
    file.write_all_at(&block, 0)?;
    data_file::read_or_zeros(&file, 0, &mut block)
}

/// Opens a small store on the filesystem of `dir`. Its files have no names, and go when it does.
pub fn scratch_store(dir: &Path) -> Result<Store, OpenError> {
    let nearest = nearest_existing(dir);
    let scratch = tempfile::tempdir_in(nearest).map_err(OpenError::io("write to", nearest))?;
    Store::open(&Options {
        disk_capacity: 8 << 20,
        memory_capacity: Some(16 << 20),
        region_size: 1 << 20,
        append_shards: 1,
        ..Options::new(scratch.path())
    })
}

/// `dir`, or the directory in which making it would begin.
fn nearest_existing(dir: &Path) -> &Path {
    let is_missing = |path: &&Path| {
        path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    };
    dir.ancestors().find(|path| !is_missing(path)).unwrap_or(Path::new("."))
}

fn existing(dir: &Path, name: &str) -> Result<Option<File>, OpenError> {
    let path = dir.join(name);
    match File::options().read(true).write(true).open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some).map_err(OpenError::io("open", &path)),
    }
}
