//! The `mooncake` and `yuanrong` providers on their real services. `verify/native.sh` runs these.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future::{block_on, poll_once};
use futures_util::future::join_all;
use ragfs_host::Bytes;
use ragfs_providers::{CacheProvider, Object, ProviderError};
use ragfs_verify::harness::{NativeService, eventually, value};

use crate::{get, hit, put};

fn open(service: &NativeService, deadline_ms: u64) -> Arc<dyn CacheProvider> {
    let provider = service.config(deadline_ms).open().unwrap();
    eventually("the service is ready", || put(&*provider, "first", "").is_ok());
    provider
}

#[test]
fn it_conforms() {
    let service = NativeService::start();
    crate::conformance::conforms(service.config(60_000), true);
}

#[test]
fn it_takes_any_size_up_to_its_limit_and_evicts_when_full() {
    let service = NativeService::start();
    let provider = open(&service, 60_000);
    let object = |n: usize, len| Object::new(n.to_string(), value(&n.to_string(), len));
    assert_eq!(block_on(provider.put(object(0, 65 << 20))), Err(ProviderError::TooLarge));

    // Together they are more than a buffer, and each large one is more than its share of one.
    let objects: Vec<_> =
        (0..300).map(|n| object(n, if n % 100 == 0 { 12 << 20 } else { 9 })).collect();
    block_on(provider.put_many(objects.clone())).unwrap();
    let (keys, values): (_, Vec<_>) =
        objects.into_iter().map(|put| (put.key, Some(put.value))).unzip();
    assert!(block_on(provider.get_many(keys)) == Ok(values));

    for n in 1000..1600 {
        let object = object(n, 1 << 20);
        eventually("the service is ready", || block_on(provider.put(object.clone())).is_ok());
    }
    assert!(get(&*provider, "1599") == Ok(Some(object(1599, 1 << 20).value)));
    block_on(provider.close()).unwrap();
}

#[test]
fn a_read_that_races_overwrites_never_gives_another_keys_bytes() {
    let service = NativeService::start();
    let provider = open(&service, 60_000);
    let objects = ["a", "b", "c"].map(|key| Object::new(key, value(key, 256 << 10)));
    let until = Instant::now() + Duration::from_secs(2);
    thread::scope(|scope| {
        for object in &objects {
            scope.spawn(|| {
                while Instant::now() < until {
                    block_on(provider.put(object.clone())).unwrap();
                }
            });
        }
        while Instant::now() < until {
            for object in &objects {
                let found = block_on(provider.get(object.key.clone())).unwrap();
                assert!(found.is_none_or(|found| found == object.value));
            }
        }
    });
    block_on(provider.close()).unwrap();
}

#[test]
fn a_put_that_timed_out_never_shows_after_a_later_write() {
    let service = NativeService::start();
    let provider = open(&service, 1000);
    let keys = || (0..4).map(|n| Bytes::from(format!("key {n}")));
    for round in 0..4 {
        eventually("the service is ready", || get(&*provider, "first").is_ok());
        service.pause();
        let late = block_on(join_all(keys().map(|key| provider.put(Object::new(key, "late")))));
        assert!(late.iter().all(Result::is_err));
        // Now that the service is known to be away, nothing waits for it.
        for _ in 0..1000 {
            assert!(matches!(block_on(poll_once(provider.get("first".into()))), Some(Err(_))));
        }
        service.resume();

        let objects: Vec<_> = keys().map(|key| Object::new(key, "new")).collect();
        eventually("the service is ready", || match round % 2 {
            0 => block_on(provider.put_many(objects.clone())).is_ok(),
            _ => block_on(provider.delete_many(keys().collect())).is_ok(),
        });
        for _ in 0..20 {
            let found = block_on(provider.get_many(keys().collect())).unwrap_or_default();
            assert!(found.iter().flatten().all(|found| found == "new" && round % 2 == 0));
        }
    }
    block_on(provider.close()).unwrap();
}

#[test]
fn it_opens_while_the_service_is_down_and_connects_once_it_is_up() {
    let mut service = NativeService::start();
    service.kill();
    let provider = service.config(60_000).open().unwrap();
    let fault = get(&*provider, "key").unwrap_err().to_string();
    assert!(fault.starts_with("cannot reach the ") && fault.contains("at 127.0.0.1:"), "{fault}");
    service.restart();
    eventually("the service is ready", || put(&*provider, "key", "value").is_ok());
    assert_eq!(get(&*provider, "key"), hit("value"));
    block_on(provider.close()).unwrap();
}
