//! The Rust client: against real nodes, and against fakes that misbehave on demand.

#![cfg(target_os = "linux")]

mod commands;
mod fake;
mod faults;
mod one_node;
mod routing;
mod three_nodes;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use ragfs_client::{Builder, Client};

/// A store that is quick to create.
const SMALL: &str = "storage.disk_capacity = '32 MiB'
storage.memory_capacity = '32 MiB'
storage.cache2.region_size = '2 MiB'
";
const TOKEN: &str = "s3same";

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

fn run<T>(test: impl Future<Output = T>) -> T {
    runtime().block_on(test)
}

fn url(addr: SocketAddr) -> String {
    format!("http://{addr}")
}

/// With more patience than the default, for a loaded machine.
fn patient() -> Builder {
    Client::builder().timeout(Duration::from_secs(30))
}

async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !has_happened().await {
        assert!(began.elapsed() < Duration::from_secs(60), "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Keys that a URL would change, if they weren't escaped.
fn awkward_keys() -> Vec<String> {
    let keys = "|/|//host/a|a/../b|.|..|a?b#c|%41|A|a+b|a b|&ttl=1|user:1|v1/cache|ключ|\r\n\0";
    keys.split('|').map(String::from).chain(["é".repeat(2048)]).collect()
}
