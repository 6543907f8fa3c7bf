//! A directory of this machine, as a backend.

mod change;
mod failure;
mod read;
mod root;
mod unnamed;
mod versions;
mod write;

use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use ragfs_host::unblock;

use self::change::{Change, Links};
use self::failure::At;
pub(crate) use self::failure::kind_of;
use self::root::Root;
use self::write::Writer;
use crate::{
    Backend, Body, ByteRange, Error, ErrorKind, FileSystem, FsPath, Listing, Metadata, OpenFile,
    Result, WriteMode,
};

/// The files under one directory. No path or symbolic link leads out of it.
///
/// Listings leave out what can't be read as a file or directory: links that dangle or
/// escape, FIFOs, sockets, devices, and names that aren't UTF-8.
#[derive(Clone)]
pub struct LocalFs {
    root: Arc<Root>,
    sync: bool,
}

impl LocalFs {
    /// Serves `root`, which must exist.
    pub fn new(root: impl AsRef<Path>) -> Result<Self> {
        let path = root.as_ref();
        let root = Root::open(path).map_err(|error| {
            let message = format_args!("can't open the root {path:?}: {error}");
            Error::new(kind_of(&error), message)
        })?;
        Ok(Self { root: Arc::new(root), sync: true })
    }

    /// Whether a change reaches the disk before its call returns. By default it does.
    #[must_use]
    pub fn with_sync(self, sync: bool) -> Self {
        Self { sync, ..self }
    }

    /// Does `work` on `path`, on the blocking pool.
    async fn change<T: Send + 'static>(
        &self,
        path: &FsPath,
        links: Links,
        work: impl FnOnce(Change) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (fs, path) = (self.clone(), path.clone());
        unblock(move || Change::begin(&fs, &path, links).and_then(work).at(&path)).await
    }
}

#[async_trait]
impl FileSystem for LocalFs {
    fn backend(&self) -> Backend {
        Backend { identity: self.root.path.display().to_string(), is_local: true }
    }

    async fn stat(&self, path: &FsPath) -> Result<Metadata> {
        read::stat(&self.root, path).at(path)
    }

    async fn stat_many(&self, paths: &[FsPath]) -> Vec<Result<Metadata>> {
        read::stat_many(&self.root, paths)
    }

    async fn list(&self, path: &FsPath) -> Result<Listing> {
        read::list(&self.root, path).at(path)
    }

    async fn open(&self, path: &FsPath, range: ByteRange) -> Result<OpenFile> {
        read::open(&self.root, path, range).at(path)
    }

    // These calls never wait, so there is nothing to gain from a future for each.
    async fn open_many(&self, paths: &[FsPath]) -> Vec<Result<OpenFile>> {
        paths.iter().map(|path| read::open(&self.root, path, ByteRange::ALL).at(path)).collect()
    }

    async fn write_with(&self, path: &FsPath, body: Body, mode: WriteMode) -> Result<()> {
        let open = move |change| Writer::open(change, mode);
        let mut pieces = match body {
            Body::Stream(pieces) => pieces,
            Body::Whole(bytes) => {
                let write = move |change| open(change)?.write(&bytes)?.finish();
                return self.change(path, Links::Follow, write).await;
            }
        };
        // No thread is held between pieces, however slowly they come.
        let mut writer = self.change(path, Links::Follow, open).await?;
        while let Some(piece) = pieces.try_next().await? {
            writer = unblock(move || writer.write(&piece)).await.at(path)?;
        }
        unblock(move || writer.finish()).await.at(path)
    }

    async fn create(&self, path: &FsPath) -> Result<()> {
        self.change(path, Links::Keep, Change::create).await
    }

    async fn truncate(&self, path: &FsPath, len: u64) -> Result<()> {
        self.change(path, Links::Follow, move |change| change.truncate(len)).await
    }

    async fn chmod(&self, path: &FsPath, mode: u32) -> Result<()> {
        self.change(path, Links::Follow, move |change| change.chmod(mode)).await
    }

    async fn mkdir(&self, path: &FsPath) -> Result<()> {
        self.change(path, Links::Keep, Change::mkdir).await
    }

    async fn remove(&self, path: &FsPath) -> Result<()> {
        spare_root(path)?;
        self.change(path, Links::Keep, |change| change.remove(false)).await
    }

    async fn remove_all(&self, path: &FsPath) -> Result<()> {
        spare_root(path)?;
        self.change(path, Links::Keep, |change| change.remove(true)).await
    }

    async fn rename(&self, from: &FsPath, to: &FsPath) -> Result<()> {
        spare_root(from).and(spare_root(to))?;
        let (fs, from, to) = (self.clone(), from.clone(), to.clone());
        unblock(move || {
            let source = Change::begin(&fs, &from, Links::Keep).at(&from)?;
            source.existing().at(&from)?;
            Change::begin(&fs, &to, Links::Keep).and_then(|target| source.rename(target)).at(&to)
        })
        .await
    }
}

fn spare_root(path: &FsPath) -> Result<()> {
    if path.is_root() {
        return Err(ErrorKind::InvalidOperation.because(path, "the root stays where it is"));
    }
    Ok(())
}
