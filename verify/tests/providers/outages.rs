//! The Redis provider while servers stop, stall and change places.

use std::thread;
use std::time::Duration;

use futures_lite::future::{block_on, poll_once, zip};
use ragfs_providers::{CacheProvider, ProviderError, RedisMode};
use ragfs_verify::harness::{RedisServer, eventually};

use crate::deployment::{Deployment, MODES, figure};
use crate::{get, hit, put};

#[test]
#[ignore = "needs redis-server"]
fn it_opens_while_redis_is_down_and_outlives_restarts() {
    let mut redis = Deployment::start(RedisMode::Standalone, "");
    redis.servers[0].command(&["SET", "ragfs-cache:key", "saved"]);
    redis.servers[0].command(&["SAVE"]);
    redis.servers[0].kill();
    let provider = redis.open(|_| {});
    for _ in 0..2 {
        assert!(matches!(get(&provider, "key"), Err(ProviderError::Unavailable(_))));
        redis.servers[0].restart();
        eventually("the service is ready", || get(&provider, "key") == hit("saved"));
        put(&provider, "key", "not saved").unwrap();
        redis.servers[0].kill();
    }
}

#[test]
#[ignore = "needs redis-server"]
fn no_call_fails_because_redis_closed_the_connection() {
    for mode in MODES {
        let redis = Deployment::start(mode, "");
        let provider = redis.open(|_| {});
        put(&provider, "key", "value").unwrap();
        for _ in 0..3 {
            for server in &redis.servers {
                server.command(&["CLIENT", "KILL", "TYPE", "normal"]);
            }
            assert_eq!(get(&provider, "key"), hit("value"), "{mode:?}");
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_slow_reply_times_out_and_the_connection_stays() {
    let redis = Deployment::start(RedisMode::Standalone, "");
    let provider = redis.open(|config| config.command_timeout_ms = 20);
    eventually("the service is ready", || {
        put(&provider, "a", "1").and(put(&provider, "b", "2")).is_ok()
    });
    let connections = || figure(&redis.servers[0], "total_connections_received:");
    let before = connections();
    redis.servers[0].pause();
    assert_eq!(get(&provider, "a"), Err(ProviderError::Timeout));
    redis.servers[0].resume();
    // The late reply must not be taken for the next call's.
    eventually("the service is ready", || {
        get(&provider, "b").inspect(|b| assert_eq!(*b, Some("2".into()))).is_ok()
    });
    assert_eq!(connections(), before + 1, "only the count itself connected");
}

#[test]
#[ignore = "needs redis-server"]
fn a_long_silence_fails_calls_unsent_until_it_ends() {
    let redis = Deployment::start(RedisMode::Standalone, "");
    let provider = redis.open(|config| {
        (config.connect_timeout_ms, config.command_timeout_ms) = (500, 20);
    });
    eventually("the service is ready", || put(&provider, "key", "before").is_ok());
    redis.servers[0].pause();
    thread::sleep(Duration::from_secs(4));
    assert_eq!(put(&provider, "key", "during"), Err(ProviderError::Timeout));
    redis.servers[0].resume();
    eventually("the service is ready", || get(&provider, "key") == hit("before"));
}

#[test]
#[ignore = "needs redis-server"]
fn the_first_call_waits_for_a_slow_connect() {
    let redis = Deployment::start(RedisMode::Standalone, "");
    redis.servers[0].pause();
    let provider = redis.open(|config| config.command_timeout_ms = 1000);
    let mut first = provider.get("key".into());
    assert_eq!(block_on(poll_once(&mut first)), None);
    thread::sleep(Duration::from_millis(1500));
    redis.servers[0].resume();
    assert_eq!(block_on(first), Ok(None));
}

#[test]
#[ignore = "needs redis-server"]
fn a_queued_call_is_sent_and_timed_only_in_its_turn() {
    let redis = Deployment::start(RedisMode::Standalone, "");
    let provider = redis.open(|config| (config.pool_size, config.command_timeout_ms) = (1, 2000));
    get(&provider, "key").unwrap();
    redis.servers[0].pause();
    let first = async {
        let outcome = provider.get("key".into()).await;
        redis.servers[0].resume();
        outcome
    };
    let outcomes = block_on(zip(first, provider.get("key".into())));
    assert_eq!(outcomes, (Err(ProviderError::Timeout), Ok(None)));
}

#[test]
#[ignore = "needs redis-server"]
fn it_follows_a_sentinel_failover_and_outlives_the_sentinels() {
    let mut redis = Deployment::start(RedisMode::Sentinel, "");
    let provider = redis.open(|_| {});
    put(&provider, "key", "before").unwrap();
    let mut sentinel = redis.sentinel.take().unwrap();
    // The old primary stays up, and goes on answering.
    eventually("the service is ready", || {
        sentinel.command(&["SENTINEL", "FAILOVER", "main"]) == "OK"
    });
    let reaches_new_primary = |value| {
        let new = &redis.servers[1];
        new.command(&["ROLE"]).starts_with("master")
            && put(&provider, "key", value).is_ok()
            && new.command(&["GET", "ragfs-cache:key"]) == value
    };
    eventually("the service is ready", || reaches_new_primary("after"));
    sentinel.kill();
    thread::sleep(Duration::from_millis(600));
    assert!(reaches_new_primary("alone"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_sentinel_that_missed_a_failover_is_not_believed() {
    let redis = Deployment::start(RedisMode::Sentinel, "");
    // With no quorum, it never learns better.
    let replica = redis.servers[1].addr.port();
    let behind = RedisServer::sentinel(&format!("sentinel monitor main 127.0.0.1 {replica} 9"));
    let misled = redis.open(|config| config.endpoints = vec![behind.url()]);
    assert!(get(&misled, "key").unwrap_err().to_string().contains("is a replica"));
    let provider = redis.open(|config| config.endpoints.insert(0, behind.url()));
    put(&provider, "key", "value").unwrap();
}

#[test]
#[ignore = "needs redis-server"]
fn it_follows_a_cluster_failover() {
    let mut redis = Deployment::start(RedisMode::Cluster, "");
    redis.config.endpoints = redis.servers.iter().map(|node| node.url()).collect();
    let provider = redis.open(|_| {});
    let works = || {
        ["a", "b", "c", "d", "e", "f"]
            .iter()
            .all(|key| put(&provider, key, key).is_ok() && get(&provider, key) == hit(key))
    };
    assert!(works());
    redis.servers[0].kill();
    assert!(!works());
    assert_eq!(redis.servers[2].command(&["CLUSTER", "FAILOVER", "TAKEOVER"]), "OK");
    eventually("the service is ready", works);
}

#[test]
#[ignore = "needs redis-server"]
fn it_outlives_a_restart_of_the_whole_cluster() {
    let mut redis = Deployment::start(RedisMode::Cluster, "");
    let provider = redis.open(|_| {});
    put(&provider, "key", "before").unwrap();
    redis.servers.iter_mut().for_each(|node| node.kill());
    assert!(get(&provider, "key").is_err());
    redis.servers.iter_mut().for_each(|node| node.restart());
    eventually("the service is ready", || put(&provider, "key", "after").is_ok());
    assert_eq!(get(&provider, "key"), hit("after"));
}
