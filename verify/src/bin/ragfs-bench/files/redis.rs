//! Hits in Redis, beside those of OpenViking over the same directory and the same Redis.

use std::sync::Arc;

use ragfs_providers::{RedisConfig, RedisProvider};
use ragfs_verify::harness::{RedisServer, python_with_openviking};
use serde_json::json;

use super::{Work, cached, local, python};
use crate::Args;
use crate::report::{Table, Unit};

/// Each with its target.
const WORKS: [(Work, f64); 3] =
    [(Work::Read { kib: 1 }, 2.0), (Work::Read { kib: 64 }, 5.0), (Work::Grep, 10.0)];

pub fn in_redis(args: &Args) -> Table {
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
    let rounds = args.in_turns(|| {
        let (peer, names) = (python_with_openviking("0.5.2"), names.each_ref().map(String::as_str));
        let theirs = python::time(peer, "openviking", &cache, dir.path(), &names);
        (WORKS.map(|(work, _)| work.time(&fs)), theirs)
    });
    assert!(fs.metrics().misses + fs.metrics().bypasses < 2_100, "the warm runs were not all hits");

    let mut table = Table::new("A hit in Redis", Unit::Cost("µs"));
    for (at, (work, target)) in WORKS.into_iter().enumerate() {
        let pairs = rounds.iter().map(|(ours, theirs)| [ours[at], theirs[at]]);
        table.row(&work.name(), "OpenViking", pairs, Some(target));
    }
    table
}
