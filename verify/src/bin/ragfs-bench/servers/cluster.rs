//! What a cluster costs a key's owner, and how long a death stops writes.

use std::process::Command;
use std::time::{Duration, Instant};

use ragfs_verify::harness::{Client, Cluster, Server, Shell, Site, eventually, output_of, value};
use rustix::process::Signal;

use super::http::measure;
use super::wrk::Load;
use crate::Args;
use crate::report::{Table, Unit, header, spread, verdict};

const CONFIG: &str = "server.threads = 1";
const KEYS: usize = 1_000;

pub fn run(args: &Args) {
    own_keys(args);
    header(&["Until all keys take writes", "seconds (range)", "target"]);
    for (death, signal) in [("SIGKILL", Signal::KILL), ("SIGSTOP, so no refusal", Signal::STOP)] {
        let seconds = spread(args.in_turns(|| fail_over(signal)));
        println!("| {death} | {seconds} | 12 {} |", verdict(seconds.high <= 12.0));
    }
}

fn own_keys(args: &Args) {
    let (site, cluster) =
        (Site::new(Shell::Tokio, CONFIG), Cluster::start(Shell::Tokio, 3, CONFIG));
    let (alone, member) = (&site.start(), cluster.node(0));
    let owned = (0..).filter(|n| cluster.owner(0, &format!("key-{n}")) == 0);
    let owned = Vec::from_iter(owned.take(KEYS));
    for server in [alone, member] {
        pin(server, args.server_core);
        let mut client = server.client();
        owned.iter().for_each(|n| client.put(&format!("key-{n}"), value("value", 1024)));
    }
    let mut table = Table::new("Own keys, on one node of three", Unit::Cost("CPU µs"));
    for (name, method, body_len) in [("GET 1 KiB, RAM", "GET", 0), ("PUT 1 KiB", "PUT", 1024)] {
        let load = Load { method, numbers: &owned, body_len, ..Load::gets(KEYS) };
        let cost = |server: &Server| measure(args, &server.process, server.data, load).cpu_micros;
        let rounds = args.in_turns(|| [member, alone].map(cost));
        table.row(name, "a node alone", rounds, Some(1.0 / 1.05));
    }
}

fn pin(server: &Server, core: usize) {
    let pid = server.process.pid().as_raw_nonzero().to_string();
    output_of(Command::new("taskset").args(["-a", "-p", "-c", &core.to_string(), &pid]));
}

fn fail_over(signal: Signal) -> f64 {
    let cluster = Cluster::start(Shell::Tokio, 3, CONFIG);
    let mut keys = Vec::from_iter((0..200).map(|n| format!("key-{n}")));
    keys.retain(|key| cluster.owner(0, key) == 2);
    // Somewhere in the probes' cycle.
    std::thread::sleep(Duration::from_millis(fastrand::u64(..1_000)));
    let died = Instant::now();
    cluster.node(2).process.signal(signal);
    eventually("all keys take writes", || {
        keys.iter().all(|key| {
            let owner = cluster.owner(0, key);
            let put =
                || Client::connect(cluster.data(owner)).request("PUT", &format!("/{key}"), &[]);
            owner != 2 && put().status == 201
        })
    });
    died.elapsed().as_secs_f64()
}
