//! What only `memory` and `store` do.

use futures_lite::future::block_on;
use ragfs_host::{Options, Store};
use ragfs_providers::{CacheProvider, MemoryProvider, Object, ProviderError, StoreProvider};
use ragfs_verify::harness::scratch_dir;
use tempfile::TempDir;

use crate::{MIB, get, hit, long, put};

/// It has no RAM tier, so its gets read the disk.
pub fn small_store() -> (TempDir, Options) {
    let dir = scratch_dir();
    let mut options = Options::new(dir.path());
    options.disk_capacity = 16 * MIB;
    options.memory_capacity = Some(32 * MIB);
    options.l1_capacity = Some(0);
    options.region_size = 2 * MIB;
    (dir, options)
}

#[test]
fn long_objects_outlast_normal_ones_in_memory() {
    long_objects_outlast_normal_ones(&MemoryProvider::new(16 * MIB).unwrap());
}

#[test]
fn long_objects_outlast_normal_ones_on_disk() {
    let (_dir, options) = small_store();
    long_objects_outlast_normal_ones(&StoreProvider::open(&options).unwrap());
}

/// The provider has 16 MiB.
fn long_objects_outlast_normal_ones(provider: &dyn CacheProvider) {
    let objects = |kind: &'static str, count| {
        (0..count).map(move |n| Object::new(format!("{kind} {n}"), vec![7; 4000]))
    };
    let kept = |kind| {
        let values = block_on(provider.get_many(objects(kind, 50).map(|put| put.key).collect()));
        values.unwrap().into_iter().flatten().count()
    };
    // The long ones are the older, and both come to a cache that is full already.
    let all = (objects("before", 5000).chain(objects("long", 50).map(long)))
        .chain(objects("normal", 50).chain(objects("after", 5500)));
    block_on(provider.put_many(all.collect())).unwrap();
    assert_eq!((kept("long"), kept("normal")), (50, 0));
}

#[test]
fn an_object_that_cannot_fit_is_refused() {
    let provider = MemoryProvider::new(8 * MIB).unwrap();
    let object = Object::new("large", vec![0; 8 << 20]);
    assert_eq!(block_on(provider.put(object)), Err(ProviderError::TooLarge));
    assert!(MemoryProvider::new(0).is_err());
}

#[test]
fn closing_frees_the_directory_and_keeps_the_objects() {
    let (_dir, options) = small_store();
    let first = StoreProvider::open(&options).unwrap();
    put(&first, "key", "value").unwrap();
    block_on(first.close()).unwrap();
    assert_eq!(get(&StoreProvider::open(&options).unwrap(), "key"), hit("value"));
}

#[test]
fn an_embedded_provider_keeps_apart_from_its_store_and_leaves_it_open() {
    let (_dir, options) = small_store();
    let store = Store::open(&options).unwrap();
    let provider = StoreProvider::embedded(store.clone());
    put(&provider, "key", "the provider's").unwrap();
    assert_eq!(store.blocking().get("key"), Ok(None));
    store.blocking().put("key", "the store's", None).unwrap();
    assert_eq!(get(&provider, "key"), hit("the provider's"));
    block_on(provider.close()).unwrap();
    assert_eq!(store.blocking().get("key"), Ok(Some("the store's".into())));
}
