//! Memory levels off inside `memory_capacity`. This has a process to itself.

#![cfg(target_os = "linux")]

use ragfs_host::{BlockingStore, Options};

const BUDGET: u64 = 64 << 20;

fn status_bytes(label: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    kib.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1024
}

#[test]
fn millions_of_tiny_values_and_a_flood_of_large_ones_stay_in_the_budget() {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut options = Options::new(dir.path());
    options.memory_capacity = Some(BUDGET);
    let large = vec![1; 1 << 20];
    let before = status_bytes("VmRSS:");

    let store = BlockingStore::open(&options).unwrap();
    (0..5_000_000_u64).for_each(|n| store.put(n.to_le_bytes(), [2; 16], None).unwrap());
    assert!(store.usage().entries > 2_000_000 && store.usage().evictions > 0);
    (0..1_000_u32).for_each(|n| store.put(n.to_le_bytes(), &large, None).unwrap());

    // The rest is the program's own code, as it is paged in.
    let grown = status_bytes("VmHWM:") - before;
    assert!(grown <= BUDGET + (2 << 20), "grew by {grown} bytes");
}
