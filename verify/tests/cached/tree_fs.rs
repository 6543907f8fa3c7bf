//! A remote backend in memory, which remembers each of its states and can be slowed, held or failed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::UNIX_EPOCH;

use futures_lite::future::yield_now;
use ragfs_fs::ErrorKind::*;
use ragfs_fs::{
    Backend, Body, ByteRange, Bytes, CacheStatus, DirEntry, ErrorKind, FileSystem, FsPath, Listing,
    Metadata, OpenFile, Result, Validator, WriteMode, async_trait,
};

/// Every file's time, so that equal content has equal metadata.
static STARTED: LazyLock<i64> = LazyLock::new(|| UNIX_EPOCH.elapsed().unwrap().as_secs() as i64);

/// The files, and the directories (`None`), at one moment.
#[derive(Clone)]
pub struct Tree(BTreeMap<FsPath, Option<Bytes>>);

impl Tree {
    fn node(&self, path: &FsPath) -> Result<&Option<Bytes>> {
        let is_under_file =
            path.ancestors().any(|dir| self.0.get(&crate::path(dir)).is_some_and(Option::is_some));
        self.0.get(path).ok_or(if is_under_file { NotADirectory } else { NotFound }.at(path))
    }

    pub fn stat(&self, path: &FsPath) -> Result<Metadata> {
        let content = self.node(path)?.as_deref();
        let (size, validator) =
            (content.map_or(0, <[u8]>::len) as u64, content.map(Validator::new));
        Ok(Metadata { size, mode: 0o644, modified: *STARTED, is_dir: content.is_none(), validator })
    }

    pub fn read(&self, path: &FsPath) -> Result<Bytes> {
        self.node(path)?.clone().ok_or(IsADirectory.at(path))
    }

    pub fn list(&self, dir: &FsPath) -> Result<Listing> {
        require(self.node(dir)?.is_none(), NotADirectory, dir)?;
        let children = self.0.keys().filter(|path| path.parent().as_ref() == Some(dir));
        let entry = |path: &FsPath| DirEntry {
            name: path.name().into(),
            metadata: self.stat(path).unwrap(),
            is_link: false,
        };
        Ok(Listing { entries: children.map(entry).collect(), validator: None })
    }

    /// What is at a path whose directory exists.
    fn slot(&self, path: &FsPath) -> Result<Option<&Option<Bytes>>> {
        path.parent().map(|dir| self.list(&dir)).transpose()?;
        Ok(self.0.get(path))
    }

    fn make(&mut self, path: &FsPath, node: Option<Bytes>) -> Result<()> {
        require(self.slot(path)?.is_none(), AlreadyExists, path)?;
        self.0.insert(path.clone(), node);
        Ok(())
    }

    fn edit(&mut self, path: &FsPath, edit: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut content =
            if self.slot(path)?.is_some() { self.read(path)?.to_vec() } else { Vec::new() };
        edit(&mut content);
        self.0.insert(path.clone(), Some(content.into()));
        Ok(())
    }

    fn take(&mut self, top: &FsPath) -> Result<Vec<(FsPath, Option<Bytes>)>> {
        require(!top.is_root(), InvalidOperation, top)?;
        self.node(top)?;
        Ok(self.0.extract_if(.., |path, _| path.starts_with(top)).collect())
    }
}

fn require(is_so: bool, otherwise: ErrorKind, path: &FsPath) -> Result<()> {
    if is_so { Ok(()) } else { Err(otherwise.at(path)) }
}

pub struct TreeFs {
    name: &'static str,
    /// Every state that it has been in.
    pub history: Mutex<Vec<Tree>>,
    /// With one, each call takes a random number of turns before and after its moment.
    pub jitter: Mutex<Option<fastrand::Rng>>,
    /// The next call waits, after its moment, until `release`.
    holds_next: AtomicBool,
    is_released: AtomicBool,
    /// The next mutation takes effect, and then reports a failure.
    pub fails_next: AtomicBool,
    /// Opens, listings and stats.
    reads: [AtomicU64; 3],
}

impl TreeFs {
    pub fn new(name: &'static str) -> Arc<Self> {
        let history = vec![Tree([(FsPath::root(), None)].into())].into();
        let (jitter, holds_next, is_released, fails_next, reads) = Default::default();
        Arc::new(Self { name, history, jitter, holds_next, is_released, fails_next, reads })
    }

    pub fn hold_next(&self) {
        self.is_released.store(false, SeqCst);
        self.holds_next.store(true, SeqCst);
    }

    pub fn release(&self) {
        self.is_released.store(true, SeqCst);
    }

    /// Whether the call to be held has come.
    pub fn is_holding(&self) -> bool {
        !self.holds_next.load(SeqCst)
    }

    /// The opens, listings and stats since this was last asked.
    pub fn take_reads(&self) -> [u64; 3] {
        self.reads.each_ref().map(|count| count.swap(0, SeqCst))
    }

    async fn call<T>(&self, moment: impl FnOnce(&mut Vec<Tree>) -> T) -> T {
        let turns =
            || self.jitter.lock().unwrap().as_mut().map_or(0, |rng| rng.u32(..40) >> rng.u32(..5));
        for _ in 0..turns() {
            yield_now().await;
        }
        let outcome = moment(&mut self.history.lock().unwrap());
        let (is_held, mut turns) = (self.holds_next.swap(false, SeqCst), turns());
        while turns > 0 || (is_held && !self.is_released.load(SeqCst)) {
            turns = turns.saturating_sub(1);
            yield_now().await;
        }
        outcome
    }

    async fn look<T>(&self, counter: usize, look: impl FnOnce(&Tree) -> T) -> T {
        self.reads[counter].fetch_add(1, SeqCst);
        self.call(|history| look(history.last().unwrap())).await
    }

    async fn change(&self, change: impl FnOnce(&mut Tree) -> Result<()>) -> Result<()> {
        let moment = |history: &mut Vec<Tree>| {
            let mut tree = history.last().unwrap().clone();
            change(&mut tree)?;
            history.push(tree);
            require(!self.fails_next.swap(false, SeqCst), ErrorKind::Backend, &FsPath::root())
        };
        self.call(moment).await
    }
}

#[async_trait]
impl FileSystem for TreeFs {
    fn backend(&self) -> Backend {
        Backend { identity: self.name.into(), is_local: false }
    }

    async fn open(&self, path: &FsPath, range: ByteRange) -> Result<OpenFile> {
        let (content, metadata) =
            self.look(0, |tree| Ok((tree.read(path)?, tree.stat(path)?))).await?;
        let range = range.within(metadata.size);
        let body = content.slice(range.start as usize..range.end as usize).into();
        Ok(OpenFile { metadata, body, cache: CacheStatus::Off })
    }

    async fn list(&self, path: &FsPath) -> Result<Listing> {
        self.look(1, |tree| tree.list(path)).await
    }

    async fn stat(&self, path: &FsPath) -> Result<Metadata> {
        self.look(2, |tree| tree.stat(path)).await
    }

    async fn write_with(&self, path: &FsPath, body: Body, mode: WriteMode) -> Result<()> {
        let bytes = body.collect().await?;
        let write = |content: &mut Vec<u8>| {
            let at = match mode {
                WriteMode::Replace => return *content = bytes.into(),
                WriteMode::Append => content.len(),
                WriteMode::At(offset) => offset as usize,
            };
            content.resize(content.len().max(at + bytes.len()), 0);
            content[at..][..bytes.len()].copy_from_slice(&bytes);
        };
        self.change(|tree| tree.edit(path, write)).await
    }

    async fn create(&self, path: &FsPath) -> Result<()> {
        self.change(|tree| tree.make(path, Some(Bytes::new()))).await
    }

    async fn truncate(&self, path: &FsPath, len: u64) -> Result<()> {
        self.change(|tree| {
            tree.read(path).and_then(|_| tree.edit(path, |content| content.resize(len as usize, 0)))
        })
        .await
    }

    async fn chmod(&self, path: &FsPath, _: u32) -> Result<()> {
        self.change(|tree| tree.node(path).and(Err(InvalidOperation.at(path)))).await
    }

    async fn mkdir(&self, path: &FsPath) -> Result<()> {
        self.change(|tree| tree.make(path, None)).await
    }

    async fn remove(&self, path: &FsPath) -> Result<()> {
        self.change(|tree| require(tree.take(path)?.len() == 1, DirectoryNotEmpty, path)).await
    }

    async fn remove_all(&self, path: &FsPath) -> Result<()> {
        self.change(|tree| tree.take(path).map(drop)).await
    }

    async fn rename(&self, from: &FsPath, to: &FsPath) -> Result<()> {
        let rename = |tree: &mut Tree| {
            require(!from.is_root() && !to.is_root(), InvalidOperation, from)?;
            let is_dir = tree.node(from)?.is_none();
            match tree.slot(to)? {
                _ if from == to => return Ok(()),
                _ if to.starts_with(from) => return Err(InvalidOperation.at(to)),
                Some(None) if !is_dir => return Err(IsADirectory.at(to)),
                Some(None) => require(tree.list(to)?.entries.is_empty(), DirectoryNotEmpty, to)?,
                Some(Some(_)) => require(!is_dir, NotADirectory, to)?,
                None => {}
            }
            for (path, node) in tree.take(from)? {
                tree.0.insert(to.join(&path.as_str()[from.as_str().len()..])?, node);
            }
            Ok(())
        };
        self.change(rename).await
    }
}
