//! The cache over a real Mooncake or Yuanrong. `verify/native.sh` runs these.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use ragfs_sim::files::{TreeFs, hits_of_processes};
use ragfs_verify::harness::NativeService;

use crate::{cache, read, write};

#[test]
fn two_processes_see_each_others_writes() {
    let service = NativeService::start();
    let providers = [(); 2].map(|()| service.config(60_000).open().unwrap());
    for provider in &providers {
        block_on(provider.get("connected".into())).unwrap();
    }
    assert!(hits_of_processes(&providers, 3) > 100);
    for provider in providers {
        block_on(provider.close()).unwrap();
    }
}

#[test]
fn reads_stay_right_and_go_on_while_the_service_is_paused_killed_and_restarted() {
    let mut service = NativeService::start();
    let fs = cache(&TreeFs::new("outages"), service.config(1000).open().unwrap());
    let (reads, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let load = |dir: usize| {
        for version in (0..).take_while(|_| !is_over.load(SeqCst)) {
            let file = format!("/{dir}/{}", version % 5);
            write(&fs, &file, &version.to_string());
            for _ in 0..20 {
                assert_eq!(read(&fs, &file), Some(version.to_string()));
                reads.fetch_add(1, SeqCst);
            }
            thread::sleep(Duration::from_millis(5));
        }
    };
    // If each read waited for the deadline, a minute would give 180.
    let grows = |what: &str, count: &dyn Fn() -> u64| {
        let (began, goal) = (Instant::now(), count() + 600);
        while count() < goal {
            assert!(began.elapsed().as_secs() < 60, "too few {what}: {:?}", fs.metrics());
            thread::sleep(Duration::from_millis(20));
        }
    };
    let (hits, reads) = (|| fs.metrics().hits, || reads.load(SeqCst));
    let outages = || {
        grows("hits at first", &hits);
        service.pause();
        grows("reads in the pause", &reads);
        service.resume();
        grows("hits after the pause", &hits);
        service.kill();
        grows("reads after the kill", &reads);
        service.restart();
        grows("hits after the restart", &hits);
    };
    thread::scope(|scope| {
        (0..3).for_each(|dir| _ = scope.spawn(move || load(dir)));
        let outcome = catch_unwind(AssertUnwindSafe(outages));
        is_over.store(true, SeqCst);
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    });
    block_on(fs.close());
}
