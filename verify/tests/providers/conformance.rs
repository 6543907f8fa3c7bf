//! What every provider must do.

use std::collections::HashMap;
use std::thread;

use futures_lite::future::{block_on, poll_once};
use ragfs_host::{Bytes, Store};
use ragfs_providers::{
    CacheProvider, MemoryConfig, Object, ProviderConfig, ProviderError, RagfsConfig, RedisConfig,
    RedisMode, StoreProvider,
};
use ragfs_verify::harness::{Cluster, Shell, Site, value};

use crate::deployment::Deployment;
use crate::in_process::small_store;
use crate::{get, hit, long, put};

#[test]
fn memory() {
    conforms(ProviderConfig::Memory(MemoryConfig::default()), false);
}

#[test]
fn store() {
    let (_dir, mut options) = small_store();
    options.disk_capacity *= 8;
    conforms(ProviderConfig::Store(options), false);
}

#[test]
fn embedded_store() {
    let (_dir, mut options) = small_store();
    options.disk_capacity *= 8;
    options.l1_capacity = None;
    passes_the_suite(&StoreProvider::embedded(Store::open(&options).unwrap()));
}

#[test]
fn ragfs_cluster() {
    let cluster = Cluster::start(Shell::Tokio, 3, "storage.memory_capacity = '64 MiB'");
    let data_url = format!("http://{}", cluster.data(0));
    let config = RagfsConfig { data_url, timeout_ms: 30_000, ..RagfsConfig::default() };
    conforms(ProviderConfig::Ragfs(config), true);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_standalone() {
    redis_conforms(RedisMode::Standalone);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_sentinel() {
    redis_conforms(RedisMode::Sentinel);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_cluster() {
    redis_conforms(RedisMode::Cluster);
}

#[test]
fn redis_on_ragfs() {
    redis_conforms_on(Shell::Tokio);
}

#[test]
fn redis_on_ragfs_glommio() {
    redis_conforms_on(Shell::Glommio);
}

fn redis_conforms_on(shell: Shell) {
    let site = Site::new(shell, "server.listen_resp_addr = '127.0.0.1:0'");
    let server = site.start();
    let config = RedisConfig {
        endpoints: vec![format!("redis://{}", server.resp.unwrap())],
        connect_timeout_ms: 30_000,
        command_timeout_ms: 30_000,
        ..RedisConfig::default()
    };
    conforms(ProviderConfig::Redis(config), true);
}

fn redis_conforms(mode: RedisMode) {
    let redis = Deployment::start(mode, "");
    conforms(ProviderConfig::Redis(redis.config.clone()), true);
}

pub fn conforms(config: ProviderConfig, is_shared: bool) {
    config.check_available().unwrap();
    let provider = config.open().unwrap();
    assert_eq!((provider.name(), provider.is_shared()), (config.name(), is_shared));
    passes_the_suite(&*provider);
}

fn passes_the_suite(provider: &dyn CacheProvider) {
    block_on(keeps_any_bytes(provider));
    block_on(keeps_similar_keys_apart(provider));
    block_on(keeps_batches_in_order(provider));
    block_on(survives_cancelled_calls(provider));
    thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || block_on(agrees_with_a_map(provider, seed)));
        }
    });
    block_on(answers_nothing_once_closed(provider));
}

async fn keeps_any_bytes(provider: &dyn CacheProvider) {
    let keys: [&'static [u8]; 4] = [b"plain", b"", b"\xff\0\r\nDEL plain\r\n", b"{a} *"];
    for (key, len) in keys.map(Bytes::from).into_iter().zip([1 << 20, 100, 65_536, 0]) {
        let bytes = Bytes::from(value("any", len)).slice(..len);
        assert_eq!(provider.get(key.clone()).await, Ok(None));
        provider.put(Object::new(key.clone(), "old")).await.unwrap();
        provider.put(long(Object::new(key.clone(), bytes.clone()))).await.unwrap();
        assert!(provider.get(key.clone()).await == Ok(Some(bytes)), "{key:?}");
        for _ in 0..2 {
            provider.delete(key.clone()).await.unwrap();
            assert_eq!(provider.get(key.clone()).await, Ok(None));
        }
    }
}

async fn keeps_similar_keys_apart(provider: &dyn CacheProvider) {
    let keys: [&[u8]; _] = [b"\xff", b"\xfe", b"%FF", b"%25FF", b"\xc3\xbf", b"\xef\xbf\xbd"];
    let keys = keys.map(Bytes::from);
    provider.put_many(keys.clone().map(|key| Object::new(key.clone(), key)).into()).await.unwrap();
    assert_eq!(provider.get_many(keys.to_vec()).await, Ok(keys.map(Some).into()));
}

async fn keeps_batches_in_order(provider: &dyn CacheProvider) {
    assert_eq!(provider.get_many(vec![]).await, Ok(vec![]));
    assert_eq!(provider.put_many(vec![]).await, Ok(()));
    assert_eq!(provider.delete_many(vec![]).await, Ok(()));

    let key = |n: usize| Bytes::from(format!("batch {n}"));
    let bytes = |n: usize| Bytes::from(value(&n.to_string(), 3000));
    let objects = (0..1000).step_by(2).map(|n| Object::new(key(n), bytes(n)));
    provider.put_many(objects.collect()).await.unwrap();
    provider.delete_many((0..1000).step_by(3).map(key).collect()).await.unwrap();
    let asked = || (0..1000).rev().chain([2, 2]);
    let expected = asked().map(|n| (n % 2 == 0 && n % 3 != 0).then(|| bytes(n))).collect();
    assert!(provider.get_many(asked().map(key).collect()).await == Ok(expected));
}

async fn survives_cancelled_calls(provider: &dyn CacheProvider) {
    provider.put_many(vec![Object::new("a", "1"), Object::new("b", "2")]).await.unwrap();
    for _ in 0..100 {
        poll_once(provider.get("a".into())).await;
        poll_once(provider.put(Object::new("c", "3"))).await;
        assert_eq!(provider.get("b".into()).await, hit("2"));
    }
}

async fn agrees_with_a_map(provider: &dyn CacheProvider, seed: u64) {
    let (mut rng, mut map) = (fastrand::Rng::with_seed(seed), HashMap::new());
    for step in 0..300 {
        let keys: Vec<Bytes> =
            (0..rng.usize(1..5)).map(|_| format!("{seed}/{}", rng.u8(..12)).into()).collect();
        match rng.u8(..4) {
            0 => {
                // Of two puts of one key in a batch, the later stands.
                let objects: Vec<_> = (keys.into_iter().enumerate())
                    .map(|(at, key)| Object::new(key, format!("{step}.{at}")))
                    .collect();
                map.extend(objects.iter().map(|put| (put.key.clone(), put.value.clone())));
                provider.put_many(objects).await.unwrap();
            }
            1 => {
                map.retain(|key, _| !keys.contains(key));
                provider.delete_many(keys).await.unwrap();
            }
            _ => {
                let expected = keys.iter().map(|key| map.get(key).cloned()).collect();
                assert_eq!(provider.get_many(keys).await, Ok(expected), "seed {seed}, step {step}");
            }
        }
    }
}

async fn answers_nothing_once_closed(provider: &dyn CacheProvider) {
    provider.close().await.unwrap();
    assert_eq!(get(provider, "b"), Err(ProviderError::Closed));
    assert_eq!(put(provider, "b", "3"), Err(ProviderError::Closed));
    assert_eq!(provider.delete("b".into()).await, Err(ProviderError::Closed));
    assert_eq!(provider.get_many(vec![]).await, Err(ProviderError::Closed));
    assert_eq!(provider.close().await, Ok(()));
}
