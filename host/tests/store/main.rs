//! The store, as a Rust program uses it, on real files.

mod api;
mod conditional;
mod damage;
mod directory;
mod races;
mod stored;

use ragfs_host::{BlockingStore, Options};
use tempfile::TempDir;

const MIB: u64 = 1 << 20;

/// A small store with no RAM tier, so that hits come from the logs.
fn small() -> (TempDir, Options) {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut options = Options::new(dir.path());
    options.disk_capacity = 16 * MIB;
    options.memory_capacity = Some(16 * MIB);
    options.l1_capacity = Some(0);
    options.region_size = 2 * MIB;
    (dir, options)
}

fn open(options: &Options) -> BlockingStore {
    BlockingStore::open(options).unwrap()
}

/// `len` bytes that no other seed gives.
fn bytes(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
