//! Two processes that share three ragfs nodes.

use std::sync::Arc;

use ragfs_fs::{CacheStatus, CachedFileSystem};
use ragfs_providers::{RagfsConfig, RagfsProvider};
use ragfs_sim::files::TreeFs;
use ragfs_verify::harness::{Cluster, Shell, eventually};

use crate::{cache, fetch, read, write};

#[test]
fn files_spread_over_the_nodes_and_stay_right_when_one_dies() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, "storage.memory_capacity = '64 MiB'");
    let config = RagfsConfig {
        control_urls: (0..3).map(|node| format!("http://{}", cluster.ctrl(node))).collect(),
        timeout_ms: 5000,
        ..RagfsConfig::default()
    };
    let backend = TreeFs::new("cluster");
    let process = || cache(&backend, Arc::new(RagfsProvider::open(&config).unwrap()));
    let (writer, reader) = (process(), process());
    let files: Vec<_> = (0..40).map(|n| format!("/d{}/f{n}", n % 4)).collect();
    let write_all = |content| files.iter().for_each(|file| write(&writer, file, content));
    let read_all = |fs: &CachedFileSystem, content| {
        files.iter().for_each(|file| assert_eq!(read(fs, file).unwrap(), content, "{file}"));
    };
    let until_all_hit = |fs: &CachedFileSystem, content: &str| {
        let hits = |file: &&String| fetch(fs, file) == Some((content.into(), CacheStatus::Hit));
        eventually("every file hits", || files.iter().filter(hits).count() == files.len());
    };

    for content in ["first", "second"] {
        write_all(content);
        read_all(&reader, content);
        until_all_hit(&reader, content);
    }
    (0..3).for_each(|node| assert_ne!(cluster.json(node, "/status")["hits"], 0));

    cluster.kill(1);
    write_all("third");
    read_all(&writer, "third");
    cluster.wait_for_ring(2);
    for fs in [&writer, &reader, &process()] {
        until_all_hit(fs, "third");
    }
}
