//! HTTP rates, as a share of nginx's just before.

use std::net::SocketAddr;

use ragfs_verify::harness::{Process, Server, Shell, Site, value};

use crate::nginx::Nginx;
use crate::wrk::{self, Load};
use crate::{Args, spread, verdict};

struct Work {
    name: &'static str,
    config: &'static str,
    load: Load<'static>,
    /// The length of the values to put first.
    fill_len: Option<usize>,
    is_from_disk: bool,
    target: f64,
}

const WORKS: [Work; 3] = [
    Work {
        name: "GET 4 KiB, disk",
        config: "storage.disk_capacity = '1 GiB'\nstorage.cache2.l1_capacity = 0",
        load: Load { method: "GET", keys: 100_000, numbers: &[], body_len: 0 },
        fill_len: Some(4096),
        is_from_disk: true,
        target: 0.50,
    },
    Work {
        name: "PUT 4 KiB",
        config: "",
        load: Load { method: "PUT", keys: 10_000, numbers: &[], body_len: 4096 },
        fill_len: None,
        is_from_disk: false,
        target: 0.66,
    },
    Work {
        name: "GET 1 KiB, RAM",
        config: "",
        load: Load { method: "GET", keys: 1_000, numbers: &[], body_len: 0 },
        fill_len: Some(1024),
        is_from_disk: false,
        target: 1.0,
    },
];

pub struct Sample {
    rate: f64,
    pub cpu_micros: f64,
    p99_millis: f64,
    read_bytes: f64,
}

pub fn run(args: &Args) {
    let nginx = Nginx::start(args.server_core);
    println!(
        "| work | server | share of nginx (range) | target | requests/s | CPU µs | p99 ms | bytes read |"
    );
    println!("|---|---|---|---|--:|--:|--:|--:|");
    let mut baselines = Vec::new();
    for work in &WORKS {
        let sites = [Shell::Tokio, Shell::Glommio].map(|shell| Site::new(shell, work.config));
        let servers = sites.each_ref().map(|site| prepare(args, site, work));
        let mut samples = [Vec::new(), Vec::new()];
        let first = baselines.len();
        for _ in 0..args.rounds {
            baselines.push(measure(args, &nginx.process, nginx.addr, None));
            for (server, samples) in servers.iter().zip(&mut samples) {
                let sample = measure(args, &server.process, server.data, Some(work.load));
                assert!(
                    !work.is_from_disk || sample.read_bytes >= 4000.0,
                    "the gets did not read the disk"
                );
                samples.push(sample);
            }
        }
        for (site, samples) in sites.iter().zip(&samples) {
            let shares =
                samples.iter().zip(&baselines[first..]).map(|(ours, nginx)| ours.rate / nginx.rate);
            let [share, low, high] = spread(shares);
            let (name, server, target) = (work.name, site.shell.name(), work.target);
            let verdict = verdict(share >= target);
            print!(
                "| {name} | {server} | {share:.2} ({low:.2}-{high:.2}) | {target:.2} {verdict} "
            );
            print_medians(samples);
        }
    }
    print!("| canned 1 KiB | nginx | 1.00 | ");
    print_medians(&baselines);
}

fn prepare(args: &Args, site: &Site, work: &Work) -> Server {
    let core = args.server_core.to_string();
    let server = Server::start(&mut site.command_under(&["taskset", "-c", &core])).unwrap();
    if let Some(len) = work.fill_len {
        let mut client = server.client();
        let keys = (0..work.load.keys).map(|n| format!("key-{n}"));
        keys.for_each(|key| client.put(&key, value(&key, len)));
        assert_eq!(client.get("key-7"), Some(value("key-7", len)));
    }
    server
}

pub fn measure(args: &Args, process: &Process, addr: SocketAddr, load: Option<Load>) -> Sample {
    let (cpu, read) = (process.cpu_time(), process.disk_read_bytes());
    let outcome = wrk::run(args, addr, load);
    assert_eq!(outcome.errors, 0, "some requests missed, were refused or failed");
    Sample {
        rate: outcome.requests / outcome.seconds,
        cpu_micros: (process.cpu_time() - cpu).as_secs_f64() * 1e6 / outcome.requests,
        p99_millis: outcome.p99_millis,
        read_bytes: (process.disk_read_bytes() - read) as f64 / outcome.requests,
    }
}

fn print_medians(samples: &[Sample]) {
    let median = |figure: fn(&Sample) -> f64| spread(samples.iter().map(figure))[0];
    println!(
        "| {:.0} | {:.1} | {:.1} | {:.0} |",
        median(|sample| sample.rate),
        median(|sample| sample.cpu_micros),
        median(|sample| sample.p99_millis),
        median(|sample| sample.read_bytes),
    );
}
