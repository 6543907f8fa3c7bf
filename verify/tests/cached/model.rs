//! Concurrent operations through the cache give what the bare backend could have given.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_lite::FutureExt;
use futures_lite::future::{block_on, yield_now};
use futures_util::future::join_all;
use ragfs_fs::{
    CacheOptions, CachedFileSystem, ErrorKind, FileSystem, FsPath, Result, Search, WriteMode,
};
use ragfs_providers::CacheProvider;
use ragfs_verify::harness::RedisServer;

use crate::hostile::Hostile;
use crate::tree_fs::{Tree, TreeFs};
use crate::{path, redis};

const DIRS: [&str; 4] = ["/", "/a", "/b", "/a/b"];

struct Run {
    seed: u64,
    backend: Arc<TreeFs>,
    /// One, whose callers also cancel and whose backend also fails, or two.
    processes: Vec<CachedFileSystem>,
    rng: RefCell<fastrand::Rng>,
    /// The state of the backend when each unfinished mutation began.
    unfinished: RefCell<Vec<usize>>,
}

impl Run {
    fn new(seed: u64, providers: Vec<Arc<dyn CacheProvider>>, provider_timeout: Duration) -> Self {
        let backend = TreeFs::new("model");
        *backend.jitter.lock().unwrap() = Some(fastrand::Rng::with_seed(seed));
        let (namespace, settle_time) = (seed.to_string(), Duration::from_millis(1));
        let options = CacheOptions {
            namespace,
            provider_timeout,
            settle_time,
            max_file_size_bytes: 30,
            ..Default::default()
        };
        let process =
            |provider| CachedFileSystem::new(backend.clone(), provider, options.clone()).unwrap();
        let processes = providers.into_iter().map(process).collect();
        Self {
            seed,
            backend,
            processes,
            rng: fastrand::Rng::with_seed(!seed).into(),
            unfinished: RefCell::default(),
        }
    }

    /// Returns the hits.
    fn play(&self, between_rounds: impl Fn()) -> u64 {
        for _ in 0..12 {
            block_on(join_all(
                (0..4).map(|client| self.client(&self.processes[client % self.processes.len()])),
            ));
            between_rounds();
        }
        self.processes.iter().map(|process| process.metrics().hits).sum()
    }

    async fn client(&self, fs: &CachedFileSystem) {
        for _ in 0..12 {
            let operation = async {
                if self.below(5) == 0 { self.mutate(fs).await } else { self.check(fs).await }
            };
            let patience = if self.processes.len() == 1 && self.below(10) == 0 {
                self.below(20)
            } else {
                usize::MAX
            };
            let cancel = async {
                if patience == usize::MAX {
                    std::future::pending::<()>().await;
                }
                for _ in 0..patience {
                    yield_now().await;
                }
            };
            operation.or(cancel).await;
        }
    }

    async fn mutate(&self, fs: &CachedFileSystem) {
        let (file, dir, began) = (self.file(), self.dir(), self.latest());
        let content = self.below(1 << 30).to_string().repeat(1 + self.below(8) / 7 * 4);
        if self.processes.len() == 1 {
            self.backend.fails_next.store(self.below(30) == 0, SeqCst);
        }
        self.unfinished.borrow_mut().push(began);
        _ = match self.below(20) {
            0..7 => fs.write(&file, content.into()).await,
            7 => fs.write_with(&file, content.into(), WriteMode::Append).await,
            8 => fs.write_with(&file, "x".into(), WriteMode::At(3)).await,
            9 => fs.truncate(&file, 4).await,
            10 => fs.create(&file).await,
            11 => fs.remove(&file).await,
            12 => fs.remove_all(&dir).await,
            13 => fs.rename(&file, &self.file()).await,
            14 => fs.rename(&dir, &self.dir()).await,
            _ => fs.mkdir(&dir).await,
        };
        let mut unfinished = self.unfinished.borrow_mut();
        let at = unfinished.iter().position(|&state| state == began).unwrap();
        unfinished.swap_remove(at);
    }

    async fn check(&self, fs: &CachedFileSystem) {
        // A process never goes back behind a mutation of its own that has taken effect.
        // It learns of another's by the time that one has finished.
        let others =
            self.unfinished.borrow().iter().copied().min().filter(|_| self.processes.len() > 1);
        let (since, file, dir) = (others.unwrap_or(self.latest()), self.file(), self.dir());
        match self.below(8) {
            0..3 => self.verify(since, &file, fs.read(&file).await, Tree::read),
            3 | 4 => self.verify(since, &dir, fs.list(&dir).await, Tree::list),
            5 => self.verify(since, &file, fs.stat(&file).await, Tree::stat),
            6 => self.verify(since, &dir, fs.stat(&dir).await, Tree::stat),
            _ => {
                let files = [file, self.file(), self.file(), dir];
                for (file, opened) in files.iter().zip(fs.open_many(&files).await) {
                    self.verify(
                        since,
                        file,
                        async { opened?.body.collect().await }.await,
                        Tree::read,
                    );
                }
            }
        }
    }

    fn verify<T: PartialEq + std::fmt::Debug>(
        &self,
        since: usize,
        path: &FsPath,
        got: Result<T>,
        ask: fn(&Tree, &FsPath) -> Result<T>,
    ) {
        let history = self.backend.history.lock().unwrap();
        let allowed: Vec<_> = history[since..].iter().map(|tree| ask(tree, path)).collect();
        assert!(
            allowed.contains(&got),
            "seed {}: {path} gave {got:?}, not one of {allowed:?}",
            self.seed
        );
    }

    /// With nothing under way, each search has one right answer.
    fn compare_searches(&self) {
        let search = |fs: &dyn FileSystem| {
            let root = FsPath::root();
            let tree = block_on(fs.tree(&root, &Default::default())).unwrap();
            let glob = block_on(fs.glob(&root, "**/x", &Default::default())).unwrap();
            (tree, glob, block_on(fs.grep(&root, "[1-5]$", &Default::default())).unwrap())
        };
        // A cancelled mutation may still be running.
        let (before, bare) = (self.latest(), search(&*self.backend));
        for cached in self.processes.iter().map(|fs| search(fs)) {
            assert!(
                cached == bare || self.latest() > before,
                "seed {}: {cached:?}, not {bare:?}",
                self.seed
            );
        }
    }

    fn latest(&self) -> usize {
        self.backend.history.lock().unwrap().len() - 1
    }

    fn below(&self, bound: usize) -> usize {
        self.rng.borrow_mut().usize(..bound)
    }

    fn dir(&self) -> FsPath {
        path(DIRS[self.below(DIRS.len())])
    }

    fn file(&self) -> FsPath {
        self.dir().join(["x", "y"][self.below(2)]).unwrap()
    }
}

#[test]
fn one_process_is_right_whatever_its_provider_does() {
    let hits = (0..150).map(|seed| {
        let (failures, lies) =
            ([0.0, 0.002, 0.03][seed as usize % 3], [0.0, 0.02, 0.1, 0.5][seed as usize / 3 % 4]);
        let provider = Hostile::new(seed, seed % 5 < 2, failures, lies);
        let run = Run::new(seed, vec![provider], Duration::from_millis(3));
        run.play(|| run.compare_searches())
    });
    assert!(hits.sum::<u64>() > 10_000);
}

#[test]
fn two_processes_see_each_others_writes_through_a_provider_that_delays_and_evicts() {
    let hits = (0..100).map(|seed| {
        let provider = Hostile::new(seed, true, 0.0, 0.0);
        let run = Run::new(seed, vec![provider.clone(), provider.clone()], Duration::from_secs(10));
        run.play(|| {
            provider.evict();
            run.compare_searches();
        })
    });
    assert!(hits.sum::<u64>() > 10_000);
}

#[test]
#[ignore = "needs redis-server"]
fn two_processes_see_each_others_writes_through_one_redis() {
    let server = RedisServer::start();
    assert!(hits_of_processes(&[redis(&server), redis(&server)], 20) > 2_000);
}

/// Plays that many seeds, with a process on each provider.
pub fn hits_of_processes(providers: &[Arc<dyn CacheProvider>], seeds: u64) -> u64 {
    let hits = (0..seeds).map(|seed| {
        let run = Run::new(seed, providers.to_vec(), Duration::from_secs(10));
        run.play(|| run.compare_searches())
    });
    hits.sum()
}

#[test]
fn a_write_of_unknown_outcome_keeps_its_path_out_of_the_cache_for_a_while() {
    let backend = TreeFs::new("unsettled");
    let options = CacheOptions { settle_time: Duration::from_secs(1), ..Default::default() };
    let fs = CachedFileSystem::new(backend.clone(), crate::memory(), options).unwrap();
    backend.fails_next.store(true, SeqCst);
    assert_eq!(
        block_on(fs.write(&path("/f"), "first".into())).unwrap_err().kind(),
        ErrorKind::Backend
    );
    assert_eq!(crate::read(&fs, "/f").unwrap(), "first");
    // As an attempt of that write would, which landed late.
    crate::write(&*backend, "/f", "late");
    assert_eq!(crate::read(&fs, "/f").unwrap(), "late");

    std::thread::sleep(Duration::from_secs(1));
    crate::read(&fs, "/f");
    backend.take_reads();
    assert_eq!((crate::read(&fs, "/f").unwrap(), backend.take_reads()), ("late".into(), [0; 3]));
}
