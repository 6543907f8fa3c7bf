//! The real cached filesystem against a model, over a hostile provider.
//!
//! A run is a few lives of one or two processes, on one backend and one provider.
//! Their callers overlap and cancel, their writes fail and land late, and an
//! outsider changes the backend. Time and the order of tasks come from the seed.

mod backend;
mod executor;
mod hostile;
mod model;
mod tree;
mod workload;
mod world;

use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::block_on;
use futures_util::future::join_all;
use ragfs_fs::{CacheOptions, CachedFileSystem};
use ragfs_providers::CacheProvider;

pub use self::backend::TreeFs;
use self::workload::Workload;
use self::world::World;
use crate::record::{self, Failure, Report};

/// Runs one seed. The same seed always gives the same result.
pub fn run(seed: u64) -> Result<Report, Failure> {
    record::of(|record| World::new(seed, record).run())
}

/// The same reads and changes in real time, with a process on each connection to a real provider.
/// Each must see the others' writes at once. Returns the hits of that many seeds.
pub fn hits_of_processes(providers: &[Arc<dyn CacheProvider>], seeds: u64) -> u64 {
    (0..seeds).map(|seed| hits_of_seed(providers, seed)).sum()
}

fn hits_of_seed(providers: &[Arc<dyn CacheProvider>], seed: u64) -> u64 {
    let work = Workload::new(seed, false);
    let options = CacheOptions {
        namespace: seed.to_string(),
        provider_timeout: Duration::from_secs(10),
        max_file_size_bytes: Workload::USUAL_FILE_BYTES,
        ..CacheOptions::default()
    };
    let start = |(number, provider): (usize, &Arc<dyn CacheProvider>)| {
        let backend = work.model.backend.for_author(number, work.below(u64::MAX));
        let fs = CachedFileSystem::new(backend, provider.clone(), options.clone());
        (number, fs.expect("the cache starts"))
    };
    let processes = Vec::from_iter((1..).zip(providers).map(start));
    let client = async |(number, fs): &(usize, CachedFileSystem)| {
        for _ in 0..12 {
            if work.below(5) == 0 {
                let began = work.model.begin_mutation();
                _ = work.draw_change().apply(fs).await;
                work.model.announce(began);
            } else {
                work.read(*number, fs).await;
            }
        }
    };
    for _ in 0..12 {
        block_on(join_all(processes.iter().cycle().take(4).map(&client)));
        processes.iter().for_each(|(_, fs)| block_on(work.compare_searches(fs)));
    }
    processes.iter().map(|(_, fs)| fs.metrics().hits).sum()
}
