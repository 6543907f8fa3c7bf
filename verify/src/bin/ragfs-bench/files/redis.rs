//! Hits in Redis, beside those of OpenViking over the same directory and the same Redis.

use std::sync::Arc;

use ragfs_providers::{RedisConfig, RedisProvider};
use ragfs_verify::harness::{RedisServer, python_with_openviking};
use serde_json::json;

use super::{Work, cached, local, python};
use crate::{Args, spread, verdict};

/// Each with its target.
const WORKS: [(Work, f64); 3] =
    [(Work::Read { kib: 1 }, 0.5), (Work::Read { kib: 64 }, 0.2), (Work::Grep, 0.1)];

pub fn in_redis(args: &Args) {
    let ((dir, backend), server) = (local::corpus(), RedisServer::start());
    let config = RedisConfig {
        endpoints: vec![server.url()],
        command_timeout_ms: 1_000,
        ..RedisConfig::default()
    };
    let fs = cached(backend, Arc::new(RedisProvider::open(&config).unwrap()));
    let cache = json!({
        "enabled": true,
        "provider": "redis",
        // The faster of its two modes for grep.
        "traversal_mode": "cached_traversal",
        "redis": {"endpoints": [server.url()], "command_timeout_ms": 1_000},
    });
    let names = WORKS.map(|(work, _)| work.name());
    let round = |_| {
        let (peer, names) = (python_with_openviking("0.5.2"), names.each_ref().map(String::as_str));
        let theirs = python::time(peer, "openviking", &cache, dir.path(), &names);
        (WORKS.map(|(work, _)| work.time(&fs)), theirs)
    };
    let rounds: Vec<_> = (0..args.rounds).map(round).collect();
    assert!(fs.metrics().misses + fs.metrics().bypasses < 2_100, "the warm runs were not all hits");

    println!(
        "\n| hit in Redis | ragfs, µs | OpenViking, µs | ratio (range) | target |\n|---|--:|--:|---|---|"
    );
    for (at, (work, target)) in WORKS.into_iter().enumerate() {
        let ours = spread(rounds.iter().map(|(ours, _)| ours[at]))[0];
        let theirs = spread(rounds.iter().map(|(_, theirs)| theirs[at]))[0];
        let [ratio, low, high] = spread(rounds.iter().map(|(ours, theirs)| ours[at] / theirs[at]));
        let (name, verdict) = (work.name(), verdict(ratio <= target));
        println!(
            "| {name} | {ours:.0} | {theirs:.0} | {ratio:.2} ({low:.2}-{high:.2}) | {target} {verdict} |"
        );
    }
}
