//! The filesystem's calls, in terms of a bucket's.

mod directories;
mod lookup;
mod rewrite;

use std::collections::BTreeMap;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::{join, try_join};
use futures_util::{StreamExt, TryStreamExt};

use self::lookup::{DIRECTORY, Entry};
use self::rewrite::{Edit, Turns};
use super::bucket::{At, Bucket, Condition, Content, Download, Failure};
use super::keys::Keys;
use super::{DirectoryMarkerMode, S3Config};
use crate::{
    Backend, Body, ByteRange, CacheStatus, DirEntry, ErrorKind, FileSystem, FsPath, Listing,
    Metadata, OpenFile, Result, WriteMode,
};

/// The objects under a prefix of an S3 bucket, as files.
///
/// A directory exists if it has a marker or any key under it. Where a file has the same name, the
/// file is the one listed. A key that no path leads to, such as `a//b`, isn't listed.
pub struct S3Fs {
    bucket: Bucket,
    keys: Keys,
    markers: DirectoryMarkerMode,
    turns: Turns,
}

impl S3Fs {
    /// Checks the config, and that there are credentials. It makes no request.
    pub fn new(config: &S3Config) -> Result<Self> {
        config.validate()?;
        Ok(Self {
            bucket: Bucket::new(config)?,
            keys: Keys::new(config),
            markers: config.directory_marker_mode,
            turns: Turns::default(),
        })
    }
}

#[async_trait]
impl FileSystem for S3Fs {
    fn backend(&self) -> Backend {
        Backend { identity: format!("{}{}", self.bucket.url(), self.keys.root()), is_local: false }
    }

    async fn stat(&self, path: &FsPath) -> Result<Metadata> {
        match self.file(path).await? {
            Some(object) => Ok(object.metadata()),
            None => self.expect_dir(path).await.map(|()| DIRECTORY),
        }
    }

    async fn list(&self, path: &FsPath) -> Result<Listing> {
        self.keys.check(path)?;
        let prefix = self.keys.dir(path);
        let found = self.bucket.children(&prefix).await.at(path)?;
        if found.is_empty() && !path.is_root() {
            return Err(match try_join(self.file(path), self.parent(path)).await? {
                (Some(_), _) => ErrorKind::NotADirectory.at(path),
                (None, _) => ErrorKind::NotFound.at(path),
            });
        }
        let dirs = found.prefixes.iter().map(|key| (key, DIRECTORY));
        let objects = found.objects.iter().map(|object| (&object.key, object.metadata()));
        let mut entries = BTreeMap::new();
        for (key, metadata) in dirs.chain(objects).filter(|(key, _)| **key != prefix) {
            let segment = &key[prefix.len()..];
            let (segment, metadata) =
                segment.strip_suffix('/').map_or((segment, metadata), |name| (name, DIRECTORY));
            match self.keys.name(segment) {
                Some(name) => _ = entries.insert(name, metadata),
                None => tracing::warn!(?key, "no path leads to this S3 key, so it isn't listed"),
            }
        }
        let entry = |(name, metadata)| DirEntry { name, metadata, is_link: false };
        Ok(Listing { entries: entries.into_iter().map(entry).collect(), validator: None })
    }

    async fn open(&self, path: &FsPath, range: ByteRange) -> Result<OpenFile> {
        self.keys.check(path)?;
        if path.is_root() {
            return Err(ErrorKind::IsADirectory.at(path));
        }
        let (object, download) = match self.bucket.get(&self.keys.file(path), range).await {
            Err(Failure::Missing) => {
                self.expect_dir(path).await?;
                return Err(ErrorKind::IsADirectory.at(path));
            }
            outcome => outcome.at(path)?,
        };
        let path = path.clone();
        let body = match download {
            Download::Whole(bytes) => Body::Whole(bytes),
            Download::Stream(content) => Body::Stream(content.map(move |it| it.at(&path)).boxed()),
        };
        Ok(OpenFile { metadata: object.metadata(), body, cache: CacheStatus::Off })
    }

    async fn write_with(&self, path: &FsPath, body: Body, mode: WriteMode) -> Result<()> {
        let offset = match mode {
            WriteMode::Append => None,
            WriteMode::At(offset) => Some(offset),
            WriteMode::Replace => {
                self.file_to_replace(path).await?;
                let key = self.keys.file(path);
                return self.bucket.upload(&key, content(body), Condition::None).await.at(path);
            }
        };
        self.rewrite(path, Edit::write(offset, body).await.at(path)?).await
    }

    async fn create(&self, path: &FsPath) -> Result<()> {
        self.expect_vacant(path).await?;
        self.put_new(path, &self.keys.file(path), Bytes::new()).await
    }

    async fn truncate(&self, path: &FsPath, len: u64) -> Result<()> {
        self.rewrite(path, Edit::Truncate(len)).await
    }

    async fn chmod(&self, path: &FsPath, _mode: u32) -> Result<()> {
        self.stat(path).await?;
        Err(ErrorKind::InvalidOperation.because(path, "S3 has no permission bits"))
    }

    async fn mkdir(&self, path: &FsPath) -> Result<()> {
        self.expect_vacant(path).await?;
        match self.marker() {
            Some(marker) => self.put_new(path, &self.keys.dir(path), marker).await,
            None => Ok(()),
        }
    }

    async fn remove(&self, path: &FsPath) -> Result<()> {
        let (entry, parent) = self.entry_to_take(path).await?;
        let key = match entry {
            Entry::File(object) => object.key,
            Entry::Dir { is_empty: true } => self.keys.dir(path),
            Entry::Dir { is_empty: false } => return Err(ErrorKind::DirectoryNotEmpty.at(path)),
        };
        self.keep(parent).await.at(path)?;
        self.bucket.delete(&key).await.at(path)
    }

    async fn remove_all(&self, path: &FsPath) -> Result<()> {
        let (entry, parent) = self.entry_to_take(path).await?;
        self.keep(parent).await.at(path)?;
        match entry {
            Entry::File(object) => self.bucket.delete(&object.key).await.at(path),
            Entry::Dir { .. } => self.remove_dir(path).await.at(path),
        }
    }

    async fn rename(&self, from: &FsPath, to: &FsPath) -> Result<()> {
        if to.is_root() {
            return Err(ErrorKind::InvalidOperation.because(to, "the root can't be replaced"));
        }
        let (source, target) = join(self.entry_to_take(from), self.place(to)).await;
        let ((source, parent), target) = (source?, target?);
        match (source, target) {
            _ if from == to => Ok(()),
            _ if to.starts_with(from) => {
                Err(ErrorKind::InvalidOperation.because(to, "a directory can't move into itself"))
            }
            _ if from.starts_with(to) => Err(ErrorKind::DirectoryNotEmpty.at(to)),
            (Entry::File(_), Some(Entry::Dir { .. })) => Err(ErrorKind::IsADirectory.at(to)),
            (Entry::Dir { .. }, Some(Entry::File(_))) => Err(ErrorKind::NotADirectory.at(to)),
            (_, Some(Entry::Dir { is_empty: false })) => Err(ErrorKind::DirectoryNotEmpty.at(to)),
            (Entry::File(object), _) => {
                self.keep(parent).await.at(from)?;
                self.bucket.copy(&object, &self.keys.file(to)).await.at(from)?;
                self.bucket.delete(&object.key).await.map_err(Failure::in_doubt).at(from)
            }
            (Entry::Dir { .. }, _) => {
                self.keep(parent).await.at(from)?;
                self.move_dir(from, to).await.at(from)
            }
        }
    }
}

impl S3Fs {
    async fn put_new(&self, path: &FsPath, key: &str, bytes: Bytes) -> Result<()> {
        match self.bucket.put(key, bytes, Condition::Absent).await {
            Err(Failure::Changed) => Err(ErrorKind::AlreadyExists.at(path)),
            outcome => outcome.at(path),
        }
    }
}

fn content(body: Body) -> Content {
    body.into_stream().map_err(Failure::Content).boxed()
}
