//! Ten million small entries: their memory, and how soon they are served after `kill -9`.

use std::time::Instant;

use ragfs_verify::harness::{Client, Server, Shell, Site, value};

use super::start_pinned;
use crate::Args;
use crate::report::{header, line, spread, verdict};

const ENTRIES: usize = 10_000_000;
const PIPELINE: usize = 500;
const CONFIG: &str = "storage.disk_capacity = '2 GiB'
storage.memory_capacity = '128 MiB'
storage.cache2.l1_capacity = '8 MiB'";

pub fn run(args: &Args) {
    let readable = "readable, of every 50th (99.9%)";
    header(&["10 million entries", readable, "peak RSS (160 MiB)", "`kill -9` to a hit (1 s)"]);
    for shell in [Shell::Tokio, Shell::Glommio] {
        measure(args, &Site::new(shell, CONFIG));
    }
}

fn measure(args: &Args, site: &Site) {
    let mut server = start_pinned(args, site);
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
        server = start_pinned(args, site);
        assert!(server.client().get("key-0").is_some());
        restarts.push(began.elapsed().as_secs_f64());
    }
    let readable = readable_share(&server) * 100.0;
    peak = peak.max(server.process.peak_memory());

    let (peak, restart) = (peak as f64 / f64::from(1 << 20), spread(restarts));
    line(&[
        site.shell.name().into(),
        format!("{readable:.3}% {}", verdict(readable >= 99.9)),
        format!("{peak:.0} MiB {}", verdict(peak <= 160.0)),
        format!("{restart} s {}", verdict(restart.median <= 1.0)),
    ]);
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
