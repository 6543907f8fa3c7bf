//! The cache over any backend. `docs/cached-filesystem.md` says what it promises, and why that holds.

mod envelope;
mod fill;
mod flights;
mod guarded;
mod lookup;
mod metrics;
mod mutate;
mod names;
mod options;
mod runtime;
mod tokens;
mod trust;

use std::sync::Arc;

use async_trait::async_trait;
use ragfs_providers::{CacheProvider, SideRuntime};

use self::flights::Flights;
use self::guarded::Guarded;
use self::lookup::Got;
pub use self::metrics::CacheMetrics;
use self::metrics::{Counter, Recorder};
use self::mutate::Reach;
use self::names::{Kind, Names};
pub use self::options::CacheOptions;
pub use self::runtime::Runtime;
use self::tokens::Tokens;
use self::trust::Trust;
use crate::{
    Backend, Body, ByteRange, Error, ErrorKind, FileSystem, FsPath, Listing, Metadata, OpenFile,
    Result, WriteMode,
};

/// A backend with a cache in front, which gives the same answers. Clones share it.
///
/// Whatever the provider does, no read returns anything older than a write
/// that has finished through this cache.
#[derive(Clone)]
pub struct CachedFileSystem(Arc<Cache>);

struct Cache {
    backend: Arc<dyn FileSystem>,
    is_local: bool,
    options: CacheOptions,
    names: Names,
    provider: Arc<Guarded>,
    /// Whether the provider checks its own bytes.
    is_exact: bool,
    /// Only with a provider that other processes share.
    tokens: Option<Arc<Tokens>>,
    trust: Trust,
    flights: Flights,
    metrics: Arc<Recorder>,
    /// For timers, retries, and mutations whose caller has gone.
    runtime: Arc<dyn Runtime>,
}

impl CachedFileSystem {
    /// Puts `provider` in front of `backend`. It calls neither yet.
    pub fn new(
        backend: Arc<dyn FileSystem>,
        provider: Arc<dyn CacheProvider>,
        options: CacheOptions,
    ) -> Result<Self> {
        let refused =
            |error| Error::new(ErrorKind::Backend, format_args!("cannot start the cache: {error}"));
        let runtime = Arc::new(SideRuntime::start("ragfs-cache").map_err(refused)?);
        Ok(Self::with_runtime(backend, provider, options, runtime))
    }

    /// The same, on `runtime` rather than on a thread of its own.
    pub fn with_runtime(
        backend: Arc<dyn FileSystem>,
        provider: Arc<dyn CacheProvider>,
        options: CacheOptions,
        runtime: Arc<dyn Runtime>,
    ) -> Self {
        let Backend { identity, is_local } = backend.backend();
        let names = Names::new(&options.namespace, &identity);
        let metrics = Arc::<Recorder>::default();
        let (is_shared, is_exact) = (provider.is_shared(), provider.is_exact());
        let provider = Arc::new(Guarded::new(
            provider,
            options.provider_timeout,
            runtime.clone(),
            metrics.clone(),
        ));
        Self(Arc::new(Cache {
            backend,
            is_local,
            tokens: is_shared.then(|| Tokens::new(names.clone(), provider.clone())),
            trust: Trust::new(&options, runtime.clone()),
            flights: Flights::default(),
            options,
            names,
            provider,
            is_exact,
            metrics,
            runtime,
        }))
    }

    /// What the cache has done so far.
    pub fn metrics(&self) -> CacheMetrics {
        self.0.metrics.snapshot()
    }

    /// Tries once more to tell other processes of our writes, and closes the
    /// provider. Afterwards every call goes to the backend.
    pub async fn close(&self) {
        if let Some(tokens) = &self.0.tokens {
            tokens.retry().await;
        }
        self.0.provider.close().await;
    }
}

#[async_trait]
impl FileSystem for CachedFileSystem {
    fn backend(&self) -> Backend {
        self.0.backend.backend()
    }

    async fn stat(&self, path: &FsPath) -> Result<Metadata> {
        match self.0.stat_by_listing(path).await {
            Some(answer) => {
                self.0.metrics.count(Counter::AnswersFromListings);
                answer
            }
            None => self.0.backend.stat(path).await,
        }
    }

    async fn list(&self, path: &FsPath) -> Result<Listing> {
        self.0.get(Kind::Dir, path).await?.into_listing()
    }

    async fn list_many(&self, paths: &[FsPath]) -> Vec<Result<Listing>> {
        self.0.get_many(Kind::Dir, paths).await.into_iter().map(|got| got?.into_listing()).collect()
    }

    async fn open(&self, path: &FsPath, range: ByteRange) -> Result<OpenFile> {
        if range == ByteRange::ALL {
            self.0.get(Kind::File, path).await.map(Got::into_file)
        } else {
            self.0.bypass(Kind::File, path, range, "range").await.map(Got::into_file)
        }
    }

    async fn open_many(&self, paths: &[FsPath]) -> Vec<Result<OpenFile>> {
        self.0
            .get_many(Kind::File, paths)
            .await
            .into_iter()
            .map(|got| got.map(Got::into_file))
            .collect()
    }

    async fn write_with(&self, path: &FsPath, body: Body, mode: WriteMode) -> Result<()> {
        self.mutate([path], Reach::Subtree, |fs, [path]| async move {
            fs.write_with(&path, body, mode).await
        })
        .await
    }

    async fn create(&self, path: &FsPath) -> Result<()> {
        self.mutate([path], Reach::Subtree, |fs, [path]| async move { fs.create(&path).await })
            .await
    }

    async fn truncate(&self, path: &FsPath, len: u64) -> Result<()> {
        self.mutate(
            [path],
            Reach::Subtree,
            |fs, [path]| async move { fs.truncate(&path, len).await },
        )
        .await
    }

    async fn chmod(&self, path: &FsPath, mode: u32) -> Result<()> {
        self.mutate([path], Reach::Subtree, |fs, [path]| async move { fs.chmod(&path, mode).await })
            .await
    }

    async fn mkdir(&self, path: &FsPath) -> Result<()> {
        self.mutate([path], Reach::Entry, |fs, [path]| async move { fs.mkdir(&path).await }).await
    }

    async fn remove(&self, path: &FsPath) -> Result<()> {
        self.mutate([path], Reach::Subtree, |fs, [path]| async move { fs.remove(&path).await })
            .await
    }

    async fn remove_all(&self, path: &FsPath) -> Result<()> {
        self.mutate([path], Reach::Subtree, |fs, [path]| async move { fs.remove_all(&path).await })
            .await
    }

    async fn rename(&self, from: &FsPath, to: &FsPath) -> Result<()> {
        self.mutate([from, to], Reach::Subtree, |fs, [from, to]| async move {
            fs.rename(&from, &to).await
        })
        .await
    }
}
