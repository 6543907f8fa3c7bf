//! What the Redis provider sends, and where.

use futures_lite::future::block_on;
use ragfs_host::Bytes;
use ragfs_providers::{CacheProvider, Object, RedisMode};
use ragfs_verify::harness::eventually;

use crate::deployment::{Deployment, figure};
use crate::{get, hit, long, put};

#[test]
#[ignore = "needs redis-server"]
fn objects_expire_as_their_retention_says() {
    let redis = Deployment::start(RedisMode::Standalone, "");
    let ttl = |key| redis.servers[0].command(&["TTL", key]).parse::<i64>().unwrap();
    let objects = || vec![Object::new("normal", "x"), long(Object::new("long", "x"))];
    block_on(redis.open(|_| {}).put_many(objects())).unwrap();
    assert!((3500..=3600).contains(&ttl("ragfs-cache:normal")));
    assert!((28_700..=28_800).contains(&ttl("ragfs-cache:long")));
    block_on(redis.open(|config| config.default_ttl_seconds = 0).put_many(objects())).unwrap();
    assert_eq!((ttl("ragfs-cache:normal"), ttl("ragfs-cache:long")), (-1, -1));
}

#[test]
#[ignore = "needs redis-server"]
fn prefixes_and_databases_keep_objects_apart() {
    let redis = Deployment::start(RedisMode::Standalone, "");
    put(&redis.open(|config| config.key_prefix = "ours".into()), "key", "1").unwrap();
    put(&redis.open(|config| config.key_prefix.clear()), "key", "2").unwrap();
    put(&redis.open(|config| config.db = 3), "key", "3").unwrap();
    assert_eq!(get(&redis.open(|_| {}), "key"), Ok(None));
    assert_eq!(redis.servers[0].command(&["MGET", "ours:key", "key"]), "1\n2");
    assert_eq!(redis.servers[0].command(&["-n", "3", "GET", "ragfs-cache:key"]), "3");
}

#[test]
#[ignore = "needs redis-server"]
fn a_batch_get_is_one_command() {
    let redis = Deployment::start(RedisMode::Standalone, "");
    let keys = (0..256).map(|n| Bytes::from(n.to_string())).collect();
    assert_eq!(block_on(redis.open(|_| {}).get_many(keys)), Ok(vec![None; 256]));
    assert_eq!(figure(&redis.servers[0], "cmdstat_mget:calls="), 1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_refusal_names_its_cause() {
    let redis = Deployment::start(RedisMode::Standalone, "maxmemory 1");
    let provider = redis.open(|_| {});
    let error = put(&provider, "key", "value").unwrap_err().to_string();
    assert!(error.contains("maxmemory"), "{error}");
    assert_eq!(get(&provider, "key"), Ok(None));
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_answer_gets_only_when_asked_to() {
    for mode in [RedisMode::Sentinel, RedisMode::Cluster] {
        let redis = Deployment::start(mode, "");
        let replica_gets = || figure(redis.servers.last().unwrap(), "cmdstat_mget:calls=");
        let keys = ["a", "b", "c", "d", "e", "f"];
        let provider = redis.open(|_| {});
        for key in keys {
            put(&provider, key, "value").unwrap();
            assert_eq!(get(&provider, key), hit("value"));
        }
        assert_eq!(replica_gets(), 0);
        // A cluster names a replica only some time after it has joined.
        eventually("the service is ready", || {
            let provider = redis.open(|config| config.read_from_replica = true);
            put(&provider, "a", "value").unwrap();
            keys.iter().all(|key| get(&provider, key) == hit("value")) && replica_gets() > 0
        });
    }
}
