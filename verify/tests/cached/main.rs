//! The cached filesystem, mostly over a backend whose hits no `stat` checks.

mod merging;
#[cfg(any(feature = "mooncake", feature = "yuanrong"))]
mod native;
mod on_cluster;
mod on_disk;
mod on_s3;
mod policy;
mod stale_cases;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use ragfs_fs::{ByteRange, CacheOptions, CacheStatus, CachedFileSystem, FileSystem, FsPath};
use ragfs_providers::{CacheProvider, MemoryProvider, RedisConfig, RedisProvider};
use ragfs_sim::files::TreeFs;
use ragfs_verify::harness::RedisServer;

fn path(text: &str) -> FsPath {
    text.parse().unwrap()
}

fn memory() -> Arc<dyn CacheProvider> {
    Arc::new(MemoryProvider::new(16 << 20).unwrap())
}

/// With more patience than the default, for a loaded machine.
fn redis(server: &RedisServer) -> Arc<dyn CacheProvider> {
    let config = RedisConfig {
        endpoints: vec![server.url()],
        command_timeout_ms: 500,
        ..RedisConfig::default()
    };
    Arc::new(RedisProvider::open(&config).unwrap())
}

/// A cache with no state in common with any other, as a new process has.
fn cache(backend: &Arc<impl FileSystem>, provider: Arc<dyn CacheProvider>) -> CachedFileSystem {
    CachedFileSystem::new(backend.clone(), provider, CacheOptions::default()).unwrap()
}

fn write(fs: &dyn FileSystem, file: &str, content: &str) {
    block_on(fs.mkdir_all(&path(file).parent().unwrap())).unwrap();
    block_on(fs.write(&path(file), content.to_owned().into())).unwrap();
}

/// The content and where it came from, or `None` if the file is missing.
fn fetch(fs: &dyn FileSystem, file: &str) -> Option<(String, CacheStatus)> {
    let file = block_on(fs.open(&path(file), ByteRange::ALL))
        .inspect_err(|error| assert_eq!(error.kind(), ragfs_fs::ErrorKind::NotFound, "{error}"))
        .ok()?;
    Some((String::from_utf8(block_on(file.body.collect()).unwrap().into()).unwrap(), file.cache))
}

fn read(fs: &dyn FileSystem, file: &str) -> Option<String> {
    fetch(fs, file).map(|(content, _)| content)
}

fn names(fs: &dyn FileSystem, dir: &str) -> Vec<String> {
    let mut names: Vec<_> = block_on(fs.list(&path(dir)))
        .unwrap()
        .entries
        .into_iter()
        .map(|entry| entry.name)
        .collect();
    names.sort();
    names
}

/// Reads until it is a hit, which must be within 10 s. Every read must give `expected`.
fn read_until_hit(fs: &dyn FileSystem, file: &str, expected: &str) {
    let began = Instant::now();
    loop {
        let (content, status) = fetch(fs, file).unwrap();
        assert_eq!(content, expected);
        if status == CacheStatus::Hit {
            return;
        }
        assert!(began.elapsed() < Duration::from_secs(10), "{file} is still a {status:?}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn the_test_backend_and_the_cache_over_it_conform() {
    block_on(ragfs_verify::conformance::check_backend(&*TreeFs::new("bare")));
    block_on(ragfs_verify::conformance::check_backend(&cache(&TreeFs::new("cached"), memory())));
}
