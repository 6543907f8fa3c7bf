//! Peeks, and changes that apply only to the version that was seen.

use std::pin::pin;
use std::thread;
use std::time::Duration;

use futures_lite::future::{block_on, poll_once};
use ragfs_host::{Error, Head, Store};

use crate::{bytes, small};

/// Runs `test` on a store with only a disk, one with both tiers, and one with only RAM.
fn on_each_store(test: impl Fn(Store)) {
    let (_dir, mut options) = small();
    test(Store::open(&options).unwrap());
    (options.l1_capacity, options.data_dir) = (None, options.data_dir.map(|dir| dir.join("both")));
    test(Store::open(&options).unwrap());
    options.data_dir = None;
    test(Store::open(&options).unwrap());
}

#[test]
fn a_peek_gives_the_length_and_expiry_and_counts_as_no_get() {
    on_each_store(|store| {
        block_on(async {
            let seen = store.peek("key").await.unwrap();
            assert_eq!(seen.head, None);
            let expires = Some(store.now() + 1_000_000);
            store.put_at("key", seen.version, bytes(1, 200_000), expires).await.unwrap();
            assert_eq!(store.peek("key").await.unwrap().head, Some(Head { len: 200_000, expires }));
            assert_eq!(store.private().peek("key").await.unwrap().head, None);

            store.put("key", "gone", Some(Duration::ZERO)).await.unwrap();
            let seen = store.peek("key").await.unwrap();
            assert_eq!(seen.head, None);
            store.delete_at("key", seen.version).await.unwrap();
            let usage = store.usage();
            assert_eq!(usage.ram_hits + usage.disk_hits + usage.misses, 0);
        });
    });
}

#[test]
fn any_change_in_between_refuses_the_version() {
    on_each_store(|store| {
        block_on(async {
            for change in ["put", "delete", "clear"] {
                store.put("key", "old", None).await.unwrap();
                let version = store.peek("key").await.unwrap().version;
                assert_eq!(store.locate("key").unwrap().version, version);
                match change {
                    "put" => store.put("key", "new", None).await.unwrap(),
                    "delete" => store.delete("key").await.unwrap(),
                    _ => store.clear().await.unwrap(),
                }
                assert_eq!(store.put_at("key", version, "late", None).await, Err(Error::Changed));
                assert_eq!(store.delete_at("key", version).await, Err(Error::Changed));
                assert_eq!(
                    store.get("key").await.unwrap(),
                    (change == "put").then(|| "new".into())
                );
            }
        });
    });
}

#[test]
fn a_value_that_goes_in_pieces_is_refused_by_a_clear_between_them() {
    let (_dir, options) = small();
    let (store, large) = (Store::open(&options).unwrap(), bytes(1, 2_000_000));
    block_on(store.put("key", "old", None)).unwrap();
    let version = block_on(store.peek("key")).unwrap().version;
    let mut put = pin!(store.put_at("key", version, &large, None));
    // The value is larger than the write buffer, so the put nearly always has to wait.
    if block_on(poll_once(&mut put)).is_none() {
        block_on(store.clear()).unwrap();
        assert_eq!(block_on(put), Err(Error::Changed));
        assert_eq!(block_on(store.get("key")), Ok(None));
    }
    block_on(store.put("key", &large, None)).unwrap();
}

#[test]
fn racing_increments_all_count() {
    async fn increment(store: &Store) -> Result<(), Error> {
        let version = store.peek("count").await?.version;
        let len = store.get("count").await?.map_or(0, |value| value.len());
        store.put_at("count", version, vec![0; len + 1], None).await
    }
    on_each_store(|store| {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..1000 {
                        while block_on(increment(&store)) == Err(Error::Changed) {}
                    }
                });
            }
        });
        assert_eq!(block_on(store.get("count")).unwrap().unwrap().len(), 4000);
    });
}
