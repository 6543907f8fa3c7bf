//! What a backend implements, and what callers get on top of that.

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::join_all;

use crate::{Body, ByteRange, ErrorKind, FsPath, Listing, Metadata, OpenFile, Result, WriteMode};

/// What a cache must know about a backend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backend {
    /// Tells its files from those of any other backend, as a root's URL does. It has no secret.
    pub identity: String,
    /// Whether `stat` is so cheap that every hit should be checked with one.
    /// Such a backend must give validators, for directories too, to be cached at all.
    pub is_local: bool,
}

/// A tree of files. Its futures work under any async runtime, or `block_on`.
///
/// Implement the methods without a body for a backend of your own.
#[async_trait]
pub trait FileSystem: Send + Sync + 'static {
    /// What is behind it.
    fn backend(&self) -> Backend;

    /// Describes a file or directory.
    async fn stat(&self, path: &FsPath) -> Result<Metadata>;

    /// A directory's raw entries.
    async fn list(&self, path: &FsPath) -> Result<Listing>;

    /// Starts to read a file. Its validator must not be that of a later version than its bytes.
    async fn open(&self, path: &FsPath, range: ByteRange) -> Result<OpenFile>;

    /// Writes to a file.
    async fn write_with(&self, path: &FsPath, body: Body, mode: WriteMode) -> Result<()>;

    /// Makes an empty file, where there is nothing yet.
    async fn create(&self, path: &FsPath) -> Result<()>;

    /// Cuts a file to `len`, or extends it with zeros.
    async fn truncate(&self, path: &FsPath, len: u64) -> Result<()>;

    /// Sets the permission bits.
    async fn chmod(&self, path: &FsPath, mode: u32) -> Result<()>;

    /// Makes one directory, in one that exists.
    async fn mkdir(&self, path: &FsPath) -> Result<()>;

    /// Removes a file, or an empty directory.
    async fn remove(&self, path: &FsPath) -> Result<()>;

    /// Removes a file, or a directory with all that is in it. The root can't be removed.
    async fn remove_all(&self, path: &FsPath) -> Result<()>;

    /// Moves a file or directory. It replaces a file with a file, or an empty directory with a directory.
    async fn rename(&self, from: &FsPath, to: &FsPath) -> Result<()>;

    /// Describes each of these, side by side.
    async fn stat_many(&self, paths: &[FsPath]) -> Vec<Result<Metadata>> {
        join_all(paths.iter().map(|path| self.stat(path))).await
    }

    /// Opens each of these small files whole, side by side. A cache asks its provider only once.
    async fn open_many(&self, paths: &[FsPath]) -> Vec<Result<OpenFile>> {
        join_all(paths.iter().map(|path| self.open(path, ByteRange::ALL))).await
    }

    /// Lists each of these directories, side by side. A cache asks its provider only once.
    async fn list_many(&self, paths: &[FsPath]) -> Vec<Result<Listing>> {
        join_all(paths.iter().map(|path| self.list(path))).await
    }

    /// A file's content.
    async fn read(&self, path: &FsPath) -> Result<Bytes> {
        self.open(path, ByteRange::ALL).await?.read(path, ByteRange::ALL).await
    }

    /// Up to `len` bytes from `offset`. A `len` of 0 means all the rest.
    async fn read_range(&self, path: &FsPath, offset: u64, len: u64) -> Result<Bytes> {
        let range = ByteRange::From { offset, len: (len > 0).then_some(len) };
        self.open(path, range).await?.read(path, range).await
    }

    /// Replaces a file's content, or makes the file.
    async fn write(&self, path: &FsPath, content: Bytes) -> Result<()> {
        self.write_with(path, content.into(), WriteMode::Replace).await
    }

    /// Whether there is a file or directory.
    async fn exists(&self, path: &FsPath) -> Result<bool> {
        match self.stat(path).await {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(false)
            }
            outcome => outcome.map(|_| true),
        }
    }

    /// Makes a directory and those above it, as far as they are missing.
    async fn mkdir_all(&self, path: &FsPath) -> Result<()> {
        let (mut missing, mut next) = (Vec::new(), Some(path.clone()));
        while let Some(dir) = next.filter(|dir| !dir.is_root()) {
            match self.stat(&dir).await {
                Ok(metadata) if metadata.is_dir => break,
                Ok(_) => return Err(ErrorKind::NotADirectory.at(&dir)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
            next = dir.parent();
            missing.push(dir);
        }
        for dir in missing.iter().rev() {
            match self.mkdir(dir).await {
                // Someone else has made it meanwhile.
                Err(error)
                    if error.kind() == ErrorKind::AlreadyExists && self.stat(dir).await?.is_dir => {
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }
}
