//! A local backend that records its calls, and can fail them or cut up their bodies.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures_lite::future::{block_on, yield_now};
use futures_lite::{StreamExt, stream};
use parking_lot::Mutex;
use ragfs_fs::backend::LocalFs;
use ragfs_fs::*;
use tempfile::TempDir;

pub struct Fixture {
    local: LocalFs,
    pub dir: TempDir,
    pub failures: HashMap<&'static str, ErrorKind>,
    /// Streams every body in pieces of this size.
    pub piece: Option<usize>,
    /// The paths listed or opened.
    pub calls: Mutex<Vec<String>>,
    in_flight: AtomicUsize,
    pub most_in_flight: AtomicUsize,
}

pub fn path(text: &str) -> FsPath {
    text.parse().unwrap()
}

impl Fixture {
    /// With these files, each holding a line with its name. A name ending in `/` is a directory.
    pub fn new(names: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let fixture = Self {
            local: LocalFs::new(&dir).unwrap(),
            dir,
            failures: HashMap::new(),
            piece: None,
            calls: Mutex::default(),
            in_flight: 0.into(),
            most_in_flight: 0.into(),
        };
        names.split_whitespace().for_each(|name| fixture.put(name, format!("{name}\n")));
        fixture
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        let (dir, file) = name.rsplit_once('/').unwrap_or(("", name));
        fs::create_dir_all(self.dir.path().join(dir)).unwrap();
        if !file.is_empty() {
            fs::write(self.dir.path().join(name), content).unwrap();
        }
    }

    pub fn grep_root(&self, pattern: &str, options: &GrepOptions) -> Result<Matches> {
        block_on(self.grep(&FsPath::root(), pattern, options))
    }

    /// The calls since the last time.
    pub fn take_calls(&self) -> Vec<String> {
        let mut calls = std::mem::take(&mut *self.calls.lock());
        calls.sort();
        calls
    }

    async fn record(&self, path: &FsPath) -> Result<()> {
        self.calls.lock().push(path.to_string());
        self.most_in_flight.fetch_max(self.in_flight.fetch_add(1, Relaxed) + 1, Relaxed);
        for _ in 0..3 {
            yield_now().await;
        }
        self.in_flight.fetch_sub(1, Relaxed);
        self.failures.get(path.as_str()).map_or(Ok(()), |kind| Err(kind.at(path)))
    }
}

#[async_trait]
impl FileSystem for Fixture {
    fn backend(&self) -> Backend {
        self.local.backend()
    }

    async fn stat(&self, path: &FsPath) -> Result<Metadata> {
        self.local.stat(path).await
    }

    async fn list(&self, path: &FsPath) -> Result<Listing> {
        self.record(path).await?;
        self.local.list(path).await
    }

    async fn open(&self, path: &FsPath, range: ByteRange) -> Result<OpenFile> {
        self.record(path).await?;
        let mut file = self.local.open(path, range).await?;
        if let Some(size) = self.piece {
            let bytes = file.body.collect().await?;
            let pieces: Vec<_> =
                bytes.chunks(size).map(|piece| Ok(bytes.slice_ref(piece))).collect();
            file.body = Body::Stream(stream::iter(pieces).boxed());
        }
        Ok(file)
    }

    async fn write_with(&self, path: &FsPath, body: Body, mode: WriteMode) -> Result<()> {
        self.local.write_with(path, body, mode).await
    }

    async fn create(&self, path: &FsPath) -> Result<()> {
        self.local.create(path).await
    }

    async fn truncate(&self, path: &FsPath, len: u64) -> Result<()> {
        self.local.truncate(path, len).await
    }

    async fn chmod(&self, path: &FsPath, mode: u32) -> Result<()> {
        self.local.chmod(path, mode).await
    }

    async fn mkdir(&self, path: &FsPath) -> Result<()> {
        self.local.mkdir(path).await
    }

    async fn remove(&self, path: &FsPath) -> Result<()> {
        self.local.remove(path).await
    }

    async fn remove_all(&self, path: &FsPath) -> Result<()> {
        self.local.remove_all(path).await
    }

    async fn rename(&self, from: &FsPath, to: &FsPath) -> Result<()> {
        self.local.rename(from, to).await
    }
}
