//! The RESP port, beside redis-server in RAM and memcached on disk.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::Instant;

use ragfs_verify::harness::{Process, RedisServer, RespClient, output_of, value};

use super::memcached::Memcached;
use super::{Pinned, WITH_RESP, as_load, on_core};
use crate::Args;
use crate::report::{Table, Unit, figure, median};

const PIPELINED: &str = "-P 32 -d 100 -r 100000";
/// These keys come to most of the default disk, so the logs copy and evict as they wrap.
const HEAVY: &str = "-d 4096 -r 100000";
const DISK_KEYS: usize = 240_000;

/// The server's CPU microseconds for a request, and thousands of requests a second.
type Sample = [f64; 2];

/// Both shells, and then Redis.
struct Subjects(RedisServer, [Pinned; 2]);

impl Subjects {
    fn start(args: &Args) -> Self {
        let redis = RedisServer::with_config(&format!("server-cpulist {}", args.server_core));
        Self(redis, Pinned::both(args, WITH_RESP))
    }

    fn each<T>(&self, measure: impl Fn(&Process, SocketAddr) -> T) -> [T; 3] {
        let [first, second] = each_port(&self.1, &measure);
        [first, second, measure(self.0.process(), self.0.addr)]
    }

    /// A row for each shell, of `requests` by redis-benchmark.
    fn rows(&self, args: &Args, table: &mut Table, work: Work) {
        let Work { name, command, requests, options, target } = work;
        let rounds = args.in_turns(|| {
            self.each(|process, addr| {
                measure(process, requests, || _ = load(args, addr, command, requests, options))
            })
        });
        rows(table, name, &self.1, "Redis", &rounds, target);
    }
}

struct Work<'a> {
    name: &'a str,
    command: &'a str,
    requests: usize,
    options: &'a str,
    target: Option<f64>,
}

pub fn run(args: &Args) -> Vec<Table> {
    let (subjects, mut table) = (Subjects::start(args), table("RESP"));
    let requests = args.seconds as usize * 3_200_000;
    for (name, command, target) in
        [("pipelined SET", "set", 1.0), ("pipelined RAM GET", "get", 2.0)]
    {
        let work = Work { name, command, requests, options: PIPELINED, target: Some(target) };
        subjects.rows(args, &mut table, work);
    }
    for Pinned { server, .. } in &subjects.1 {
        let from_elsewhere = ["disk_hits", "misses"].map(|it| format!("ragfs_store_{it}_total"));
        let from_elsewhere: u64 = from_elsewhere.iter().map(|series| server.metric(series)).sum();
        let from_ram = server.metric("ragfs_store_ram_hits_total");
        assert!(from_elsewhere < from_ram / 1000, "the gets were not from RAM");
    }
    disk_gets(args, &mut table);
    tails(args, &subjects);
    vec![table]
}

pub fn connections(args: &Args) {
    let (subjects, mut table) = (Subjects::start(args), table("RESP connections"));
    subjects.each(|_, addr| load(args, addr, "set", 20_000, "-d 1024 -r 1000"));
    for connections in [1, 5_000] {
        let name = &format!("{connections}: 1 KiB RAM GET");
        let (options, requests) =
            (&format!("-c {connections} -r 1000"), args.seconds as usize * 30_000);
        subjects.rows(
            args,
            &mut table,
            Work { name, command: "get", requests, options, target: None },
        );
    }
}

fn disk_gets(args: &Args, table: &mut Table) {
    let entries =
        || (0..DISK_KEYS).map(|n| format!("key-{n}")).map(|key| (key.clone(), value(&key, 4096)));
    let config = "storage.disk_capacity = '2 GiB'\nstorage.cache2.l1_capacity = 0";
    let servers = Pinned::both(args, &[WITH_RESP, config].concat());
    for Pinned { server, .. } in &servers {
        let mut client = server.client();
        entries().for_each(|(key, value)| client.put(&key, value));
    }
    let memcached = Memcached::start(args.server_core, entries());

    // No two of these share a page, which memcached would read only once.
    let mut asked = Vec::from_iter(entries().step_by(3));
    fastrand::Rng::with_seed(1).shuffle(&mut asked);
    let resp = |(key, value): &(String, Vec<u8>)| {
        [RespClient::encode(&["GET", key]), RespClient::bulk(value)]
    };
    let text = |(key, value): &(String, Vec<u8>)| {
        let head = format!("VALUE {key} 0 {}\r\n", value.len());
        [format!("get {key}\r\n").into(), [head.as_bytes(), value, b"\r\nEND\r\n"].concat()]
    };
    let (resp, text) =
        (Vec::from_iter(asked.iter().map(resp)), Vec::from_iter(asked.iter().map(text)));
    let from_disk = |process: &Process, addr, exchanges: &[[Vec<u8>; 2]]| {
        let before = process.disk_read_bytes();
        let sample = measure(process, asked.len(), || as_load(args, || exchange(addr, exchanges)));
        assert!(
            process.disk_read_bytes() - before >= 4000 * asked.len() as u64,
            "no disk was read"
        );
        sample
    };
    let rounds = args.in_turns(|| {
        memcached.drop_page_cache();
        let [first, second] = each_port(&servers, |process, addr| from_disk(process, addr, &resp));
        [first, second, from_disk(&memcached.process, memcached.addr, &text)]
    });
    rows(table, "4 KiB disk GET", &servers, "memcached", &rounds, Some(2.0));
}

/// Sends each request and checks its reply, with one in flight on each of 64 connections.
fn exchange(addr: SocketAddr, exchanges: &[[Vec<u8>; 2]]) {
    let sockets = Vec::from_iter((0..64).map(|_| TcpStream::connect(addr).unwrap()));
    let mut reply = Vec::new();
    for at in 0..exchanges.len() + sockets.len() {
        let mut socket = &sockets[at % sockets.len()];
        if let Some([_, expected]) = at.checked_sub(sockets.len()).map(|at| &exchanges[at]) {
            reply.resize(expected.len(), 0);
            // A miss is short, and would leave a read of the whole reply waiting.
            let first = socket.read(&mut reply).unwrap();
            assert!(expected.starts_with(&reply[..first]), "a get missed");
            socket.read_exact(&mut reply[first..]).unwrap();
            assert!(reply == *expected, "a value was wrong");
        }
        if let Some([request, _]) = exchanges.get(at) {
            socket.write_all(request).unwrap();
        }
    }
}

fn tails(args: &Args, subjects: &Subjects) {
    subjects.each(|_, addr| load(args, addr, "set", 150_000, HEAVY));
    let sets = args.seconds as usize * 80_000;
    let tails = |_: &Process, addr| {
        thread::scope(|scope| {
            let gets = scope.spawn(|| load(args, addr, "get", sets / 10, &format!("-c 5 {HEAVY}")));
            [load(args, addr, "set", sets, HEAVY), gets.join().unwrap()].map(|it| tail_millis(&it))
        })
    };
    let rounds = args.in_turns(|| subjects.each(tails));
    let mut table = Table::new("Under 4 KiB SETs", Unit::Cost("p99.99 ms"));
    for (at, Pinned { name, server, .. }) in subjects.1.iter().enumerate() {
        for (column, command) in ["SET", "GET"].into_iter().enumerate() {
            let pairs = rounds.iter().map(|round| [round[at][column], round[2][column]]);
            table.row(&format!("{command}, {name}"), "Redis", pairs, None);
        }
        let appended = server.metric("ragfs_store_appended_bytes_total");
        assert!(appended > server.metric("ragfs_store_disk_capacity_bytes"), "no log wrapped");
    }
}

fn each_port<T>(servers: &[Pinned; 2], measure: impl Fn(&Process, SocketAddr) -> T) -> [T; 2] {
    servers.each_ref().map(|it| measure(&it.server.process, it.server.resp.expect("it is on")))
}

fn table(title: &str) -> Table {
    Table::with_columns(title, Unit::Cost("CPU µs"), &["k/s", "its"])
}

fn rows(
    table: &mut Table,
    work: &str,
    servers: &[Pinned; 2],
    peer: &str,
    rounds: &[[Sample; 3]],
    target: Option<f64>,
) {
    for (at, Pinned { name, .. }) in servers.iter().enumerate() {
        let rates = [at, 2].map(|at| figure(median(rounds.iter().map(|round| round[at][1]))));
        let pairs = rounds.iter().map(|round| [round[at][0], round[2][0]]);
        table.row_with(&format!("{work}, {name}"), peer, pairs, target, &rates);
    }
}

fn measure(process: &Process, requests: usize, load: impl FnOnce()) -> Sample {
    let (cpu, began, requests) = (process.cpu_time(), Instant::now(), requests as f64);
    load();
    let (cpu, took) = (process.cpu_time() - cpu, began.elapsed());
    [cpu.as_secs_f64() * 1e6 / requests, requests / took.as_secs_f64() / 1e3]
}

/// redis-benchmark's report. It fails at the first error reply.
fn load(args: &Args, addr: SocketAddr, command: &str, requests: usize, options: &str) -> String {
    let words = format!("-h {} -p {} -t {command} -n {requests} {options}", addr.ip(), addr.port());
    output_of(on_core(args.load_core, "redis-benchmark").args(words.split(' ')))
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
