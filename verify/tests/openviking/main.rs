//! The plug-in, loaded as OpenViking loads it, and unmodified OpenViking itself.

#![cfg(target_os = "linux")]

mod calls;
#[allow(unsafe_code, reason = "it calls the plug-in through C")]
mod host;
mod lives;
mod remote;
mod unmodified;

use std::path::Path;

use ragfs_verify::harness::RedisServer;
use serde_json::{Value, json};

fn memory(dir: &Path) -> Value {
    json!({"provider": "memory", "state_dir": dir})
}

/// With no RAM tier, so that hits come from the disk.
fn store(dir: &Path) -> Value {
    let sizes = json!({
        "data_dir": dir, "disk_capacity": "128 MiB", "region_size": "8 MiB", "l1_capacity": 0,
        "append_shards": 1,
    });
    json!({"provider": "store", "store": sizes, "namespace": "ragfs-tests"})
}

fn redis(server: &RedisServer, dir: &Path) -> Value {
    let redis = json!({"endpoints": [server.url()], "command_timeout_ms": 10_000});
    json!({"provider": "redis", "redis": redis, "state_dir": dir, "settle_seconds": 0})
}

fn with(mut params: Value, key: &str, value: impl Into<Value>) -> Value {
    params[key] = value.into();
    params
}
