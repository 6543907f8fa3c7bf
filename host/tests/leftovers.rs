//! A store that is dropped leaves no thread or descriptor. This has a process to itself.

#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use futures_lite::future::{block_on, poll_once};
use ragfs_host::{Options, Store};

fn count(dir: &str) -> usize {
    std::fs::read_dir(dir).unwrap().count()
}

/// The pool's idle threads end by themselves, after half a second.
#[test]
fn not_even_with_a_read_in_flight() {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut options = Options::new(dir.path());
    options.l1_capacity = Some(0);
    block_on(Store::open(&options).unwrap().put("key", [7; 100_000], None)).unwrap();
    let held = || ["/proc/self/task", "/proc/self/fd"].map(count);
    let before = held();

    for _ in 0..10 {
        let store = Store::open(&options).unwrap();
        assert_eq!(block_on(store.get("key")).unwrap().unwrap()[..], [7; 100_000]);
        block_on(poll_once(store.get("key")));
    }

    let began = Instant::now();
    while held().iter().zip(before).any(|(&now, before)| now > before) {
        assert!(began.elapsed() < Duration::from_secs(30), "{:?}, from {before:?}", held());
        std::thread::sleep(Duration::from_millis(10));
    }
}
