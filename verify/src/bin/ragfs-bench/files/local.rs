//! Over a local directory, the cache must cost nothing.

use std::sync::Arc;
use std::time::Duration;

use ragfs_fs::backend::LocalFs;
use ragfs_host::Options;
use ragfs_providers::{MemoryProvider, StoreProvider};
use ragfs_verify::harness::scratch_dir;
use tempfile::TempDir;

use super::{Work, cached, write_corpus};
use crate::Args;
use crate::report::{Table, Unit};

/// 5% slower is noise.
const TARGET: f64 = 1.0 / 1.05;

pub(super) fn corpus() -> (TempDir, Arc<LocalFs>) {
    let dir = scratch_dir();
    let backend = Arc::new(LocalFs::new(dir.path()).unwrap().with_sync(false));
    write_corpus(&*backend);
    // Until the directories' times are old enough to trust.
    std::thread::sleep(Duration::from_millis(100));
    (dir, backend)
}

pub fn on_disk(args: &Args) -> Table {
    let ((_dir, backend), store_dir) = (corpus(), scratch_dir());
    let caches = [
        cached(backend.clone(), Arc::new(MemoryProvider::new(256 << 20).unwrap())),
        cached(
            backend.clone(),
            Arc::new(StoreProvider::open(&Options::new(store_dir.path())).unwrap()),
        ),
    ];
    let mut table = Table::new("A local directory", Unit::Cost("µs"));
    let reads = [1, 64, 1024].map(|kib| Work::Read { kib });
    for work in reads.into_iter().chain([Work::List, Work::Tree, Work::Grep]) {
        let rounds =
            args.in_turns(|| (caches.each_ref().map(|fs| work.time(fs)), work.time(&*backend)));
        for (at, provider) in ["memory", "store"].into_iter().enumerate() {
            let pairs = rounds.iter().map(|&(on, off)| [on[at], off]);
            table.row(&format!("{}, `{provider}`", work.name()), "no cache", pairs, Some(TARGET));
        }
    }
    for metrics in caches.map(|fs| fs.metrics()) {
        assert!(
            metrics.misses + metrics.bypasses < 2_100,
            "the warm runs were not all hits: {metrics:?}"
        );
    }
    table
}
