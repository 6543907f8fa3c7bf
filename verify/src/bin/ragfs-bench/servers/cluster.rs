//! What a cluster costs a key's owner, and how long a death stops writes.

use std::process::Command;
use std::time::{Duration, Instant};

use ragfs_verify::harness::{Client, Cluster, Server, Shell, Site, eventually, value};
use rustix::process::Signal;

use crate::http::measure;
use crate::wrk::Load;
use crate::{Args, spread, verdict};

const CONFIG: &str = "server.threads = 1";
const KEYS: usize = 1_000;

pub fn run(args: &Args) {
    own_keys(args);
    println!("\n| until all keys take writes | seconds (range) | target |\n|---|---|---|");
    for (death, signal) in [("SIGKILL", Signal::KILL), ("SIGSTOP, so no refusal", Signal::STOP)] {
        let [median, low, high] = spread((0..args.rounds).map(|_| fail_over(signal)));
        println!("| {death} | {median:.1} ({low:.1}-{high:.1}) | 12 {} |", verdict(high <= 12.0));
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
    println!(
        "| own keys | alone, CPU µs | one of three | ratio (range) | target |\n|---|--:|--:|---|---|"
    );
    for (name, method, body_len) in [("GET 1 KiB, RAM", "GET", 0), ("PUT 1 KiB", "PUT", 1024)] {
        let load = Load { method, keys: KEYS, numbers: &owned, body_len };
        let cost =
            |server: &Server| measure(args, &server.process, server.data, Some(load)).cpu_micros;
        let pairs = Vec::from_iter((0..args.rounds).map(|_| [alone, member].map(cost)));
        let [alone, member] = [0, 1].map(|at| spread(pairs.iter().map(|pair| pair[at]))[0]);
        let [ratio, low, high] = spread(pairs.iter().map(|[alone, member]| member / alone));
        let verdict = verdict(ratio <= 1.05);
        println!(
            "| {name} | {alone:.1} | {member:.1} | {ratio:.2} ({low:.2}-{high:.2}) | 1.05 {verdict} |"
        );
    }
}

fn pin(server: &Server, core: usize) {
    let pid = server.process.pid().as_raw_nonzero().to_string();
    let taskset =
        Command::new("taskset").args(["-a", "-p", "-c", &core.to_string(), &pid]).output();
    assert!(taskset.is_ok_and(|output| output.status.success()), "taskset is installed");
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
