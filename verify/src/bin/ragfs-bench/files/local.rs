//! Over a local directory, the cache must cost nothing.

use std::sync::Arc;
use std::time::Duration;

use ragfs_fs::backend::LocalFs;
use ragfs_host::Options;
use ragfs_providers::{MemoryProvider, StoreProvider};
use ragfs_verify::harness::scratch_dir;
use tempfile::TempDir;

use super::{Work, cached, write_corpus};
use crate::{Args, spread, verdict};

/// Ratios up to this are noise.
const TARGET: f64 = 1.05;

pub(super) fn corpus() -> (TempDir, Arc<LocalFs>) {
    let dir = scratch_dir();
    let backend = Arc::new(LocalFs::new(dir.path()).unwrap().with_sync(false));
    write_corpus(&*backend);
    // Until the directories' times are old enough to trust.
    std::thread::sleep(Duration::from_millis(100));
    (dir, backend)
}

pub fn on_disk(args: &Args) {
    let ((_dir, backend), store_dir) = (corpus(), scratch_dir());
    let caches = [
        cached(backend.clone(), Arc::new(MemoryProvider::new(256 << 20).unwrap())),
        cached(
            backend.clone(),
            Arc::new(StoreProvider::open(&Options::new(store_dir.path())).unwrap()),
        ),
    ];
    println!(
        "\n| local directory | cache off, µs | `memory`, of that | `store`, of that | target |"
    );
    println!("|---|--:|---|---|---|");
    let reads = [1, 64, 1024].map(|kib| Work::Read { kib });
    for work in reads.into_iter().chain([Work::List, Work::Tree, Work::Grep]) {
        let round = |_| (work.time(&*backend), caches.each_ref().map(|fs| work.time(fs)));
        let rounds: Vec<_> = (0..args.rounds).map(round).collect();
        let ratios = [0, 1].map(|cache| spread(rounds.iter().map(|(off, on)| on[cache] / off)));
        let [memory, store] =
            ratios.map(|[ratio, low, high]| format!("{ratio:.2} ({low:.2}-{high:.2})"));
        let off = spread(rounds.iter().map(|(off, _)| *off))[0];
        let verdict = verdict(ratios.iter().all(|ratio| ratio[0] <= TARGET));
        println!("| {} | {off:.1} | {memory} | {store} | {TARGET} {verdict} |", work.name());
    }
    for metrics in caches.map(|fs| fs.metrics()) {
        assert!(
            metrics.misses + metrics.bypasses < 2_100,
            "the warm runs were not all hits: {metrics:?}"
        );
    }
}
