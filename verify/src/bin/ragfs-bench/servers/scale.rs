//! Ten million small entries: their memory, and how soon they are served after `kill -9`.

use std::time::Instant;

use ragfs_verify::harness::{Client, Server, Shell, Site, value};

use crate::Args;
use crate::report::{header, spread, verdict};

const ENTRIES: usize = 10_000_000;
const PIPELINE: usize = 500;
const CONFIG: &str = "storage.disk_capacity = '2 GiB'
storage.memory_capacity = '128 MiB'
storage.cache2.l1_capacity = '8 MiB'";

pub fn run(args: &Args) {
    let site = Site::new(Shell::Tokio, CONFIG);
    let mut server = site.start();
    let mut client = server.client();
    for first in (0..ENTRIES).step_by(PIPELINE) {
        let put = |n| Client::encode("PUT", &format!("/key-{n}"), &entry(n));
        client.send(&(first..first + PIPELINE).map(put).collect::<Vec<_>>().concat()).unwrap();
        (0..PIPELINE).for_each(|_| assert_eq!(client.receive().unwrap().status, 201));
    }
    let mut peak = server.process.peak_memory();
    std::thread::sleep(std::time::Duration::from_secs(1));

    let mut restarts = Vec::new();
    for _ in 0..args.rounds {
        let began = Instant::now();
        drop(server);
        server = site.start();
        assert!(server.client().get("key-0").is_some());
        restarts.push(began.elapsed().as_secs_f64());
    }
    let readable = readable_share(&server) * 100.0;
    peak = peak.max(server.process.peak_memory());

    let (peak, restart) = (peak as f64 / f64::from(1 << 20), spread(restarts));
    header(&["10 million 100-byte entries", "measured", "target"]);
    println!("| entries recovered | {} | |", server.metric("ragfs_store_entries"));
    println!("| readable, of every 50th | {readable:.3}% | 99.9% {} |", verdict(readable >= 99.9));
    println!("| peak resident memory | {peak:.0} MiB | 160 MiB {} |", verdict(peak <= 160.0));
    println!("| from `kill -9` to a hit | {restart} s | 1 s {} |", verdict(restart.median <= 1.0));
}

fn entry(n: usize) -> Vec<u8> {
    value(&format!("key-{n}"), 100)
}

fn readable_share(server: &Server) -> f64 {
    let mut client = server.client();
    let sample = (0..ENTRIES).step_by(50);
    let hits = sample.clone().filter(|&n| client.get(&format!("key-{n}")) == Some(entry(n)));
    hits.count() as f64 / sample.len() as f64
}
