//! The cached filesystem.

mod local;
mod python;
mod redis;
mod s3;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use futures_util::{StreamExt, stream};
use ragfs_fs::{CacheOptions, CachedFileSystem, FileSystem, FsPath, Search};
use ragfs_providers::CacheProvider;

pub use self::local::on_disk;
pub use self::python::from_python;
pub use self::redis::in_redis;
pub use self::s3::over_s3;
use crate::report::median;

pub const LINE: &str = "Pack my box with five dozen liquor jugs, and then pack another.\n";
const DIRS: usize = 20;
const FILES: usize = 2_000;

/// What is timed. Each checks its answer.
#[derive(Clone, Copy)]
enum Work {
    Read { kib: usize },
    List,
    Tree,
    Grep,
}

impl Work {
    fn name(self) -> String {
        match self {
            Self::Read { kib } => format!("read {kib} KiB"),
            Self::List => "list 100".into(),
            Self::Tree => "tree".into(),
            Self::Grep => "grep".into(),
        }
    }

    fn path(self) -> FsPath {
        match self {
            Self::Read { kib } => path(&format!("/docs/{kib}.md")),
            Self::List => path("/docs/corpus/d00"),
            Self::Tree | Self::Grep => path("/docs/corpus"),
        }
    }

    fn run(self, fs: &dyn FileSystem, at: &FsPath) {
        let (found, expected) = match self {
            Self::Read { kib } => (block_on(fs.read(at)).unwrap().len(), kib * 1024),
            Self::List => (
                block_on(fs.read_dir(at, &Default::default())).unwrap().entries.len(),
                FILES / DIRS,
            ),
            Self::Tree => {
                (block_on(fs.tree(at, &Default::default())).unwrap().entries.len(), FILES + DIRS)
            }
            Self::Grep => {
                (block_on(fs.grep(at, "needle", &Default::default())).unwrap().matches.len(), DIRS)
            }
        };
        assert_eq!(found, expected);
    }

    /// The median time of a warm run, in microseconds.
    fn time(self, fs: &dyn FileSystem) -> f64 {
        let at = self.path();
        self.run(fs, &at);
        let began = Instant::now();
        let samples =
            (0..).take_while(|&run| run < 5 || began.elapsed() < Duration::from_millis(300));
        median(samples.map(|_| seconds(|| self.run(fs, &at)) * 1e6))
    }
}

/// Writes 2,000 files of 1 KiB in 20 directories, one in each with a needle, and three more to read.
fn write_corpus(fs: &dyn FileSystem) {
    (0..DIRS)
        .for_each(|dir| block_on(fs.mkdir_all(&path(&format!("/docs/corpus/d{dir:02}")))).unwrap());
    let corpus = (0..FILES).map(|n| {
        let last = if n < DIRS { format!("{:63}\n", "needle") } else { LINE.into() };
        (
            path(&format!("/docs/corpus/d{:02}/f{:03}.md", n % DIRS, n / DIRS)),
            LINE.repeat(15) + &last,
        )
    });
    let single = [1, 64, 1024].map(|kib| (Work::Read { kib }.path(), LINE.repeat(16 * kib)));
    let write =
        |(path, text): (FsPath, String)| async move { fs.write(&path, text.into()).await.unwrap() };
    block_on(stream::iter(corpus.chain(single)).for_each_concurrent(8, write));
}

pub fn cached(backend: Arc<dyn FileSystem>, provider: Arc<dyn CacheProvider>) -> CachedFileSystem {
    CachedFileSystem::new(backend, provider, CacheOptions::default()).unwrap()
}

pub fn path(text: &str) -> FsPath {
    text.parse().unwrap()
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}
