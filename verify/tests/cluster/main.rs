//! Clusters of real processes. They spend most of their time waiting, so each runs on one shell,
//! and both shells get their share.

#![cfg(target_os = "linux")]

mod faults;
mod forming;
mod history;
mod partition;
mod restarts;
mod routing;

use ragfs_verify::harness::Cluster;

/// A node that is quick to start.
const SMALL: &str = "storage.disk_capacity = '32 MiB'
storage.memory_capacity = '32 MiB'
storage.cache2.region_size = '2 MiB'
server.threads = 1
";

fn keys() -> impl Iterator<Item = String> {
    (0..120).map(|n| format!("key-{n}"))
}

/// Gives each key a value of this version.
fn put_all(cluster: &Cluster, through: usize, version: &str) {
    keys().for_each(|key| cluster.put(through, &key, format!("{key} {version}")));
}

/// The keys that hit. Each must have this version.
fn hits(cluster: &Cluster, through: usize, version: &str) -> Vec<String> {
    let is_hit = |key: &String| {
        let value = cluster.get(through, key).map(|value| String::from_utf8(value).unwrap());
        value.inspect(|value| assert_eq!(*value, format!("{key} {version}"))).is_some()
    };
    keys().filter(is_hit).collect()
}

/// What a node says of a member.
fn status(cluster: &Cluster, asked: usize, id: &str) -> Option<String> {
    let member = cluster.members(asked).into_iter().find(|member| member["node_id"] == id)?;
    member["status"].as_str().map(Into::into)
}
