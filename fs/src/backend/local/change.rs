//! Changing one entry of one directory. All of this blocks.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{
    Dir, File, Metadata as Status, MetadataExt, OpenOptions, Permissions, PermissionsExt,
};
use rustix::fs::{AtFlags, statat};
use rustix::io::Errno;

use super::LocalFs;
use super::failure::require_file;
use super::root::without_waiting;
use super::write::is_temporary;
use crate::FsPath;

/// As many links in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// What a change is about, when its path names a symbolic link.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Links {
    /// What the link points to.
    Follow,
    /// The link.
    Keep,
}

/// A change to `name` in `dir`. However it ends, the listings that show it become outdated.
pub(super) struct Change {
    pub fs: LocalFs,
    pub dir: Dir,
    pub name: PathBuf,
    /// What was there when it began.
    pub before: Option<Status>,
    /// The inodes of `dir`, and of the directory that lists `dir` with its time.
    listed_in: [u64; 2],
}

impl Change {
    pub fn begin(fs: &LocalFs, path: &FsPath, links: Links) -> io::Result<Self> {
        if is_temporary(path.name()) {
            let cause = "such names are kept for temporary files";
            return Err(io::Error::new(io::ErrorKind::InvalidFilename, cause));
        }
        let mut path = PathBuf::from(path.relative());
        for _ in 0..=MAX_LINKS {
            let (parent, name) = match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) => (parent, Path::new(name)),
                _ => (path.as_path(), Path::new(".")),
            };
            let dir = fs.root.beneath(parent, |root, parent| root.open_dir(parent))?;
            let before = match dir.symlink_metadata(name) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                status => Some(status?),
            };
            if links == Links::Follow && before.as_ref().is_some_and(Status::is_symlink) {
                path = parent.join(dir.read_link_contents(name)?);
                continue;
            }
            let inode = |name| statat(&dir, name, AtFlags::empty()).map(|status| status.st_ino);
            let listed_in = [inode(".")?, inode("..")?];
            return Ok(Self { fs: fs.clone(), dir, name: name.into(), before, listed_in });
        }
        Err(Errno::LOOP.into())
    }

    pub fn existing(&self) -> io::Result<&Status> {
        self.before.as_ref().ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn create(self) -> io::Result<()> {
        let file =
            self.dir.open_with(&self.name, OpenOptions::new().write(true).create_new(true))?;
        self.sync_file(&file)?;
        self.sync_dir()
    }

    pub fn truncate(self, len: u64) -> io::Result<()> {
        i64::try_from(len).map_err(|_| io::ErrorKind::FileTooLarge)?;
        let file = self.open_file(without_waiting().write(true))?;
        file.set_len(len)?;
        self.sync_file(&file)
    }

    pub fn chmod(self, mode: u32) -> io::Result<()> {
        if mode > 0o7777 {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the mode is over 0o7777"));
        } else if !self.existing()?.is_dir() {
            require_file(self.existing()?)?;
        }
        // A sync takes a descriptor, which the old mode or the new may deny us.
        let open = || self.dir.open_with(&self.name, without_waiting().read(true));
        let file = open();
        self.dir.set_permissions(&self.name, Permissions::from_mode(mode))?;
        file.or_else(|_| open()).map_or_else(|_| self.sync_dir(), |file| self.sync_file(&file))
    }

    pub fn mkdir(self) -> io::Result<()> {
        self.dir.create_dir(&self.name)?;
        self.sync_dir()
    }

    pub fn remove(self, with_content: bool) -> io::Result<()> {
        match (self.existing()?.is_dir(), with_content) {
            (false, _) => self.dir.remove_file(&self.name)?,
            (true, false) => self.dir.remove_dir(&self.name)?,
            (true, true) => {
                check_depth(&self.dir.open_dir(&self.name)?, 1)?;
                self.dir.remove_dir_all(&self.name)?;
            }
        }
        self.sync_dir()
    }

    pub fn rename(self, target: Self) -> io::Result<()> {
        match self.dir.rename(&self.name, &target.dir, &target.name) {
            // POSIX allows either error, and XFS gives this one.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return Err(io::ErrorKind::DirectoryNotEmpty.into());
            }
            Err(error)
                if error.kind() == io::ErrorKind::InvalidInput && self.existing()?.is_dir() =>
            {
                return Err(io::Error::new(error.kind(), "a directory can't move into itself"));
            }
            outcome => outcome?,
        }
        target.sync_dir()?;
        if self.listed_in == target.listed_in { Ok(()) } else { self.sync_dir() }
    }

    /// Opens it, if it is a regular file.
    pub fn open_file(&self, options: &OpenOptions) -> io::Result<File> {
        let file = self.dir.open_with(&self.name, options)?;
        require_file(&file.metadata()?)?;
        Ok(file)
    }

    pub fn sync_file(&self, file: &File) -> io::Result<()> {
        if self.fs.sync { file.sync_all() } else { Ok(()) }
    }

    pub fn sync_dir(&self) -> io::Result<()> {
        if !self.fs.sync {
            return Ok(());
        }
        // The change is made by now, so no error may pass for a refusal.
        self.dir.open(".").and_then(|dir| dir.sync_all()).map_err(io::Error::other)
    }
}

/// Renames can make a tree of any depth, and cap-std's removal would overflow the stack on it.
fn check_depth(dir: &Dir, level: usize) -> io::Result<()> {
    if level > FsPath::MAX_DEPTH {
        let cause = "it is over 256 levels deep; move its deeper parts up first";
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    dir.entries()?.try_for_each(|entry| match entry? {
        entry if entry.file_type()?.is_dir() => check_depth(&entry.open_dir()?, level + 1),
        _ => Ok(()),
    })
}

impl Drop for Change {
    fn drop(&mut self) {
        let versions = &self.fs.root.versions;
        self.listed_in.into_iter().for_each(|inode| versions.outdate(inode));
        // Nothing tells where a file's other hard links are.
        if self.before.as_ref().is_some_and(|status| status.is_file() && status.nlink() > 1) {
            versions.outdate_all();
        }
    }
}
