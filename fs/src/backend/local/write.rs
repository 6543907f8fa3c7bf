//! Writing a file, piece by piece. All of this blocks.

use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::fchown;

use cap_std::fs::{File, MetadataExt, OpenOptions, OpenOptionsExt};

use super::change::Change;
use super::failure::require_file;
use super::root::without_waiting;
use super::unnamed;
use crate::WriteMode;

/// A temporary file's name is this and 16 hex digits.
const TEMPORARY: &str = ".ragfs-replace-";

pub(super) fn is_temporary(name: &str) -> bool {
    let is_random = |rest: &str| rest.len() == 16 && rest.bytes().all(|b| b.is_ascii_hexdigit());
    name.strip_prefix(TEMPORARY).is_some_and(is_random)
}

/// An open file. A replace that is dropped before its `finish` leaves nothing behind.
pub(super) struct Writer {
    change: Change,
    file: File,
    /// The name from which `file` replaces the old one, until it has.
    temporary: Option<String>,
    /// Whether `file` gets that name only once it is whole.
    is_unnamed: bool,
}

impl Writer {
    pub fn open(change: Change, mode: WriteMode) -> io::Result<Self> {
        let mut options = without_waiting();
        let file = match mode {
            WriteMode::Replace => return Self::replacing(change),
            WriteMode::Append => change.open_file(options.create(true).append(true))?,
            WriteMode::At(offset) if i64::try_from(offset).is_err() => {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            WriteMode::At(offset) => {
                let mut file = change.open_file(options.create(true).write(true))?;
                file.seek(SeekFrom::Start(offset))?;
                file
            }
        };
        Ok(Self { change, file, temporary: None, is_unnamed: false })
    }

    fn replacing(change: Change) -> io::Result<Self> {
        change.before.as_ref().map_or(Ok(()), require_file)?;
        let name = format!("{TEMPORARY}{:016x}", getrandom::u64()?);
        // Nobody whom the old file keeps out gets to open the new one.
        let mode = if change.before.is_some() { 0o600 } else { 0o666 };
        let named = || {
            change.dir.open_with(&name, OpenOptions::new().write(true).create_new(true).mode(mode))
        };
        let unnamed = unnamed::create(&change.dir, mode);
        let is_unnamed = unnamed.is_some();
        let file = unnamed.map_or_else(named, Ok)?;
        let writer = Self { change, file, temporary: Some(name), is_unnamed };
        if let Some(old) = &writer.change.before {
            // Only a privileged process may give a file away. For others it stays their own.
            _ = fchown(&writer.file, Some(old.uid()), Some(old.gid()));
            writer.file.set_permissions(old.permissions())?;
        }
        Ok(writer)
    }

    pub fn write(mut self, piece: &[u8]) -> io::Result<Self> {
        self.file.write_all(piece)?;
        Ok(self)
    }

    pub fn finish(mut self) -> io::Result<()> {
        let Self { change, file, .. } = &self;
        let Some(temporary) = &self.temporary else {
            change.sync_file(file)?;
            return if change.before.is_none() { change.sync_dir() } else { Ok(()) };
        };
        let stamp = change.fs.root.versions.stamp(file.metadata()?.ino());
        // Where times can't be set, the file only waits a moment for its validator.
        _ = file.try_clone().and_then(|file| file.into_std().set_modified(stamp));
        change.sync_file(file)?;
        if self.is_unnamed {
            unnamed::link(file, &change.dir, temporary)?;
        }
        change.dir.rename(temporary, &change.dir, &change.name)?;
        self.temporary = None;
        if self.is_unnamed {
            // The first sync saw a file with no link, which a filesystem needn't keep.
            self.change.sync_file(&self.file).map_err(io::Error::other)?;
        }
        self.change.sync_dir()
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            _ = self.change.dir.remove_file(temporary);
        }
    }
}
