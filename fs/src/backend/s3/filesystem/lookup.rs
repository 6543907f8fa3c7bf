//! What is at a path, and the errors that a local directory would give.
//!
//! Each check makes its requests side by side, so it is one round trip unless it fails.

use futures_util::future::{try_join, try_join_all};

use super::S3Fs;
use crate::backend::s3::DirectoryMarkerMode;
use crate::backend::s3::bucket::{At, Object};
use crate::{ErrorKind, FsPath, Metadata, Result};

pub const DIRECTORY: Metadata =
    Metadata { size: 0, mode: 0o755, modified: 0, is_dir: true, validator: None };

pub enum Entry {
    File(Object),
    Dir { is_empty: bool },
}

/// The directory that a path is in.
pub enum Parent {
    /// It exists whatever is in it.
    Lasting,
    /// It exists only by the keys under it. This would be its marker's key.
    Implied(String),
    Missing,
}

impl S3Fs {
    pub(super) async fn file(&self, path: &FsPath) -> Result<Option<Object>> {
        self.keys.check(path)?;
        if path.is_root() {
            return Ok(None);
        }
        self.bucket.head(&self.keys.file(path)).await.at(path)
    }

    /// Even the root takes a request, which fails if the bucket or the credentials are wrong.
    async fn dir(&self, path: &FsPath) -> Result<Option<Entry>> {
        self.keys.check(path)?;
        let marker = self.keys.dir(path);
        let found = self.bucket.peek(&marker).await.at(path)?;
        let is_empty = found.keys().all(|key| *key == marker);
        Ok((path.is_root() || !found.is_empty()).then_some(Entry::Dir { is_empty }))
    }

    /// Fails if a file is in the place of a directory above `path`.
    pub(super) async fn parent(&self, path: &FsPath) -> Result<Parent> {
        self.keys.check(path)?;
        let Some(parent) = path.parent().filter(|parent| !parent.is_root()) else {
            return Ok(Parent::Lasting);
        };
        let marker = self.keys.dir(&parent);
        let found = self.bucket.peek(&marker).await.at(path)?;
        if found.keys().any(|key| *key == marker) {
            return Ok(Parent::Lasting);
        } else if !found.is_empty() {
            return Ok(Parent::Implied(marker));
        }
        let above: Vec<_> = std::iter::successors(Some(parent), FsPath::parent).collect();
        let files = try_join_all(above.iter().map(|dir| self.file(dir))).await?;
        match files.iter().any(Option::is_some) {
            true => Err(ErrorKind::NotADirectory.at(path)),
            false => Ok(Parent::Missing),
        }
    }

    async fn entry(&self, path: &FsPath) -> Result<(Option<Entry>, Parent)> {
        let both = try_join(self.file(path), self.dir(path));
        let ((file, dir), parent) = try_join(both, self.parent(path)).await?;
        Ok((file.map(Entry::File).or(dir), parent))
    }

    /// For a path that is known not to be a file.
    pub(super) async fn expect_dir(&self, path: &FsPath) -> Result<()> {
        let (dir, _) = try_join(self.dir(path), self.parent(path)).await?;
        dir.map(drop).ok_or_else(|| ErrorKind::NotFound.at(path))
    }

    /// What is to be removed or moved, and where it is.
    pub(super) async fn entry_to_take(&self, path: &FsPath) -> Result<(Entry, Parent)> {
        if path.is_root() {
            return Err(ErrorKind::InvalidOperation.because(path, "the root can't be taken away"));
        }
        let (entry, parent) = self.entry(path).await?;
        Ok((entry.ok_or_else(|| ErrorKind::NotFound.at(path))?, parent))
    }

    /// What is now where something is to be put.
    pub(super) async fn place(&self, path: &FsPath) -> Result<Option<Entry>> {
        match self.entry(path).await? {
            // With no markers, no directory can be made ahead of its files.
            (_, Parent::Missing) if self.markers != DirectoryMarkerMode::None => {
                Err(ErrorKind::NotFound.at(path))
            }
            (entry, _) => Ok(entry),
        }
    }

    pub(super) async fn expect_vacant(&self, path: &FsPath) -> Result<()> {
        match self.place(path).await? {
            Some(_) => Err(ErrorKind::AlreadyExists.at(path)),
            None => Ok(()),
        }
    }

    pub(super) async fn file_to_replace(&self, path: &FsPath) -> Result<Option<Object>> {
        match self.place(path).await? {
            Some(Entry::Dir { .. }) => Err(ErrorKind::IsADirectory.at(path)),
            Some(Entry::File(object)) => Ok(Some(object)),
            None => Ok(None),
        }
    }
}
