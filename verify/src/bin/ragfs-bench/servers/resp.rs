//! The RESP port's CPU time and slowest replies, beside redis-server's.

use std::net::SocketAddr;
use std::process::Command;
use std::thread;

use ragfs_verify::harness::{Process, RedisServer, Server, Shell, Site};

use crate::{Args, spread, verdict};

const CONFIG: &str = "server.listen_resp_addr = '127.0.0.1:0'";
const PIPELINED: &str = "-P 32 -d 100 -r 100000";
/// Each command, and the most of Redis's CPU time that it may take.
const CPU_TARGETS: [(&str, f64); 2] = [("set", 1.0), ("get", 0.5)];
/// These keys come to most of the default disk, so the logs copy and evict as they wrap.
const HEAVY: &str = "-d 4096 -r 100000";
const TAIL_TARGET_MILLIS: f64 = 20.0;

struct Subject<'a> {
    name: &'static str,
    process: &'a Process,
    addr: SocketAddr,
}

pub fn run(args: &Args) {
    let core = args.server_core.to_string();
    let redis = RedisServer::with_config(&format!("server-cpulist {core}"));
    let sites = [Shell::Tokio, Shell::Glommio].map(|shell| Site::new(shell, CONFIG));
    let start = |site: &Site| Server::start(&mut site.command_under(&["taskset", "-c", &core]));
    let servers = sites.each_ref().map(|site| start(site).unwrap());
    let mut subjects = vec![Subject { name: "Redis", process: redis.process(), addr: redis.addr }];
    subjects.extend(sites.iter().zip(&servers).map(|(site, server)| Subject {
        name: site.shell.name(),
        process: &server.process,
        addr: server.resp.expect("the config has it"),
    }));

    print_cpu(args, &subjects);
    for server in &servers {
        let from_elsewhere = ["disk_hits", "misses"].map(|it| format!("ragfs_store_{it}_total"));
        let from_elsewhere: u64 = from_elsewhere.iter().map(|series| server.metric(series)).sum();
        let from_ram = server.metric("ragfs_store_ram_hits_total");
        assert!(from_elsewhere < from_ram / 1000, "the gets were not from RAM");
    }
    print_tails(args, &subjects);
    for server in &servers {
        let appended = server.metric("ragfs_store_appended_bytes_total");
        assert!(appended > server.metric("ragfs_store_disk_capacity_bytes"), "no log wrapped");
    }
}

fn print_cpu(args: &Args, subjects: &[Subject]) {
    println!("| 32 deep, 100 bytes | server | CPU ns | of Redis's (range) | target |");
    println!("|---|---|--:|---|---|");
    let requests = args.seconds * 1_600_000;
    for (command, target) in CPU_TARGETS {
        let nanos = |subject: &Subject| {
            let before = subject.process.cpu_time();
            load(args, subject, command, requests, PIPELINED);
            (subject.process.cpu_time() - before).as_secs_f64() * 1e9 / f64::from(requests)
        };
        let rounds: Vec<Vec<f64>> =
            (0..args.rounds).map(|_| subjects.iter().map(nanos).collect()).collect();
        for (at, Subject { name, .. }) in subjects.iter().enumerate() {
            let [nanos, ..] = spread(rounds.iter().map(|round| round[at]));
            let [share, low, high] = spread(rounds.iter().map(|round| round[at] / round[0]));
            print!("| {} | {name} | {nanos:.0} ", command.to_uppercase());
            match at {
                0 => println!("| | |"),
                _ => println!(
                    "| {share:.2} ({low:.2}-{high:.2}) | {target} {} |",
                    verdict(share <= target)
                ),
            }
        }
    }
}

fn print_tails(args: &Args, subjects: &[Subject]) {
    println!("\n| under 4 KiB SETs | server | 99.99th percentile, ms (range) | target |");
    println!("|---|---|---|---|");
    subjects.iter().for_each(|subject| _ = load(args, subject, "set", 150_000, HEAVY));
    let sets = args.seconds * 80_000;
    let tails = |subject: &Subject| {
        thread::scope(|scope| {
            let gets =
                scope.spawn(|| load(args, subject, "get", sets / 10, &format!("-c 5 {HEAVY}")));
            [load(args, subject, "set", sets, HEAVY), gets.join().unwrap()]
                .map(|it| tail_millis(&it))
        })
    };
    let rounds: Vec<Vec<_>> =
        (0..args.rounds).map(|_| subjects.iter().map(tails).collect()).collect();
    for (column, command) in ["SET", "GET"].into_iter().enumerate() {
        for (at, Subject { name, .. }) in subjects.iter().enumerate() {
            let [tail, low, high] = spread(rounds.iter().map(|round| round[at][column]));
            let verdict = verdict(tail <= TAIL_TARGET_MILLIS);
            println!(
                "| {command} | {name} | {tail:.1} ({low:.1}-{high:.1}) | {TAIL_TARGET_MILLIS} {verdict} |"
            );
        }
    }
}

/// redis-benchmark's report. It fails at the first error reply.
fn load(args: &Args, subject: &Subject, command: &str, requests: u32, options: &str) -> String {
    let (core, host, port) = (args.load_core, subject.addr.ip(), subject.addr.port());
    let words = format!(
        "-c {core} redis-benchmark -h {host} -p {port} -t {command} -n {requests} {options}"
    );
    let output = Command::new("taskset").args(words.split(' ')).output().expect("taskset runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// From the first line that covers 99.99%, such as `99.994% <= 1.2 milliseconds`.
fn tail_millis(report: &str) -> f64 {
    let millis = |line: &str| {
        let (percent, rest) = line.split_once("% <= ")?;
        let millis = rest.split(' ').next()?.parse().ok();
        millis.filter(|_| percent.parse().is_ok_and(|percent: f64| percent >= 99.99))
    };
    report.lines().find_map(millis).expect("the report has percentiles")
}
