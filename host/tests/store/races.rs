//! Requests that overlap, stall or are cancelled.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_lite::future::{block_on, poll_once, yield_now};
use ragfs_host::device::{Device, DiskRead, Plain};
use ragfs_host::{AlignedBuf, DataFile, Store};

use crate::{MIB, bytes, open, small};

/// Reads at once, and holds the result back for one poll.
struct Held;

impl Device for Held {
    async fn read(
        &self,
        file: &Arc<DataFile>,
        read: DiskRead,
        buf: AlignedBuf,
    ) -> (AlignedBuf, io::Result<()>) {
        let outcome = Plain.read(file, read, buf).await;
        yield_now().await;
        outcome
    }
}

#[test]
fn a_slow_read_never_replaces_a_newer_change() {
    for newer in [Some("v2"), None] {
        let (_dir, mut options) = small();
        options.l1_capacity = None;
        open(&options).put("key", bytes(1, 10_000), None).unwrap();
        let store = Store::open(&options).unwrap().with_device(Held);
        let mut slow = pin!(store.get("key"));
        assert!(block_on(poll_once(&mut slow)).is_none());
        match newer {
            Some(value) => block_on(store.put("key", value, None)).unwrap(),
            None => block_on(store.delete("key")).unwrap(),
        }
        block_on(slow).unwrap();
        assert_eq!(block_on(store.get("key")).unwrap(), newer.map(Into::into));
    }
}

#[test]
fn a_large_put_that_is_dropped_or_stalls_holds_nobody_up() {
    let (_dir, mut options) = small();
    (options.append_shards, options.memory_capacity) = (1, Some(2 * MIB));
    let store = Store::open(&options).unwrap();
    let large = bytes(1, 2_000_000);
    let begin = || loop {
        store.blocking().put("large", "old", None).unwrap();
        let mut put = Box::pin(store.put("large", &large, None));
        if block_on(poll_once(&mut put)).is_none() {
            break put;
        }
    };

    drop(begin());
    store.blocking().put("small", "1", None).unwrap();
    assert_eq!(store.blocking().get("large").unwrap().unwrap(), "old");

    let stalled = begin();
    store.blocking().put("small", "2", None).unwrap();
    block_on(stalled).unwrap();
    assert_eq!(store.blocking().get("large").unwrap().unwrap(), large);
}

#[test]
fn readers_never_see_a_version_before_the_acknowledged_one() {
    const KEYS: usize = 64;
    let (_dir, mut options) = small();
    options.l1_capacity = Some(MIB);
    let store = &open(&options);
    let acknowledged = &[const { AtomicU64::new(0) }; KEYS];
    let value = |key: usize, version: u64| {
        let len = (version as usize * 7_919 + key)
            % if version.is_multiple_of(50) { 300_000 } else { 9_000 };
        [&version.to_le_bytes()[..], &bytes(version * 100 + key as u64, len)].concat()
    };
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                let mut rng = fastrand::Rng::with_seed(thread as u64);
                for _ in 0..5_000 {
                    let key = rng.usize(..KEYS);
                    let floor = acknowledged[key].load(Ordering::SeqCst);
                    if key % 4 == thread {
                        store.put([key as u8], value(key, floor + 1), None).unwrap();
                        acknowledged[key].store(floor + 1, Ordering::SeqCst);
                    } else if let Some(got) = store.get([key as u8]).unwrap() {
                        let version = u64::from_le_bytes(got[..8].try_into().unwrap());
                        assert!(version >= floor && got == value(key, version));
                    }
                }
            });
        }
    });
    assert!(store.usage().appended_bytes > options.disk_capacity);
    assert!(store.usage().ram_hits + store.usage().disk_hits > 10_000);
    assert_eq!(store.usage().corruptions, 0);
}

#[cfg(target_os = "linux")]
#[test]
fn io_uring_serves_more_reads_than_its_depth_and_outlives_cancelled_ones() {
    use std::task::Poll;

    use futures_lite::FutureExt;
    use ragfs_host::device::Ring;

    let (_dir, options) = small();
    let store = open(&options);
    (0..1_000_u64).for_each(|n| store.put(n.to_le_bytes(), bytes(n, 5_000), None).unwrap());
    drop(store);
    let ring = Ring::new().unwrap();
    let store = Store::open(&options).unwrap().with_device(ring.clone());
    let drive = || {
        ring.drive(|cx| {
            cx.waker().wake_by_ref();
            Poll::Pending
        })
    };
    let get_all =
        || futures_util::future::join_all((0..1_000_u64).map(|n| store.get(n.to_le_bytes())));

    assert!(
        block_on(poll_once(get_all().or(async {
            drive().await;
            unreachable!()
        })))
        .is_none()
    );
    let values = block_on(get_all().or(async {
        drive().await;
        unreachable!()
    }));
    assert!((0..).zip(values).all(|(n, value)| value.unwrap().unwrap() == bytes(n, 5_000)));
}
