//! A backend in memory, which remembers each of its states and can be slowed, held or failed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use futures_lite::future::yield_now;
use ragfs_fs::ErrorKind::{DirectoryNotEmpty, InvalidOperation};
use ragfs_fs::{
    Backend, Body, ByteRange, Bytes, CacheStatus, ErrorKind, FileSystem, FsPath, Listing, Metadata,
    OpenFile, Result, WriteMode, async_trait,
};

use super::tree::{Tree, require};

/// One user's way to the backend.
#[derive(Default)]
pub struct TreeFs {
    author: usize,
    name: &'static str,
    /// Every state that it has been in.
    pub(super) history: Arc<Mutex<Vec<Tree>>>,
    /// With one, each call takes a random number of turns before and after its moment.
    jitter: Option<Mutex<fastrand::Rng>>,
    /// The next call waits, after its moment, until `release`.
    holds_next: AtomicBool,
    releases: AtomicU64,
    /// The next mutation takes effect, and then reports a failure.
    pub fails_next: AtomicBool,
    /// The next mutation reports a failure, and has no effect.
    pub(super) refuses_next: AtomicBool,
    /// Opens, listings and stats.
    reads: [AtomicU64; 3],
}

impl TreeFs {
    /// An empty remote backend, whose hits no `stat` checks.
    pub fn new(name: &'static str) -> Arc<Self> {
        Self::starting_from(name, Tree::new(false))
    }

    /// An empty one that passes for a local disk.
    pub fn local(name: &'static str) -> Arc<Self> {
        Self::starting_from(name, Tree::new(true))
    }

    fn starting_from(name: &'static str, tree: Tree) -> Arc<Self> {
        Arc::new(Self { name, history: Arc::new(vec![tree].into()), ..Self::default() })
    }

    /// Another way to the same files, on which calls take a while.
    pub(super) fn for_author(&self, author: usize, seed: u64) -> Arc<Self> {
        let (history, jitter) = (self.history.clone(), Some(fastrand::Rng::with_seed(seed).into()));
        Arc::new(Self { author, name: self.name, history, jitter, ..Self::default() })
    }

    /// Has the next call wait, once it has taken effect.
    pub fn hold_next(&self) {
        self.holds_next.store(true, SeqCst);
    }

    /// Lets that call end.
    pub fn release(&self) {
        self.releases.fetch_add(1, SeqCst);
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
        // Now and then it is as long as several whole calls of others.
        let draw = |rng: &mut fastrand::Rng| match rng.u8(..30) {
            0 => rng.u32(..400),
            _ => rng.u32(..20) >> rng.u32(..5),
        };
        let turns = || self.jitter.as_ref().map_or(0, |rng| draw(&mut rng.lock().unwrap()));
        for _ in 0..turns() {
            yield_now().await;
        }
        let outcome = moment(&mut self.history.lock().unwrap());
        let releases = self.releases.load(SeqCst);
        let (is_held, mut turns) = (self.holds_next.swap(false, SeqCst), turns());
        while turns > 0 || (is_held && self.releases.load(SeqCst) == releases) {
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
            require(!self.refuses_next.swap(false, SeqCst), ErrorKind::Backend, &FsPath::root())?;
            let mut tree = history.last().unwrap().clone();
            change(&mut tree)?;
            tree.author = self.author;
            history.push(tree);
            require(!self.fails_next.swap(false, SeqCst), ErrorKind::Backend, &FsPath::root())
        };
        self.call(moment).await
    }
}

#[async_trait]
impl FileSystem for TreeFs {
    fn backend(&self) -> Backend {
        Backend { identity: self.name.into(), is_local: self.history.lock().unwrap()[0].is_local }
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
        self.change(|tree| tree.rename(from, to)).await
    }
}
