//! HTTP rates, as a share of nginx's just before.

use std::net::SocketAddr;

use ragfs_verify::harness::{Process, value};

use super::Pinned;
use super::nginx::Nginx;
use super::wrk::{self, Load};
use crate::Args;
use crate::report::{Table, Unit, figure, median};

struct Work {
    name: &'static str,
    config: &'static str,
    load: Load<'static>,
    /// The length of the values to put first.
    fill_len: Option<usize>,
    is_from_disk: bool,
    target: Option<f64>,
}

const FROM_DISK: Work = Work {
    name: "4 KiB disk GET",
    config: "storage.disk_capacity = '1 GiB'\nstorage.cache2.l1_capacity = 0",
    load: Load::gets(100_000),
    fill_len: Some(4096),
    is_from_disk: true,
    target: Some(0.50),
};
const PUTS: Work = Work {
    name: "4 KiB PUT",
    config: "",
    load: Load { method: "PUT", body_len: 4096, ..Load::gets(10_000) },
    fill_len: None,
    is_from_disk: false,
    target: Some(0.66),
};
const FROM_RAM: Work = Work {
    name: "1 KiB RAM GET",
    config: "",
    load: Load::gets(1_000),
    fill_len: Some(1024),
    is_from_disk: false,
    target: Some(1.0),
};

pub struct Sample {
    /// Of requests that were accepted, a second.
    thousands: f64,
    refused: f64,
    pub cpu_micros: f64,
    p99_millis: f64,
    read_bytes: f64,
}

pub fn run(args: &Args) -> Vec<Table> {
    vec![compare(args, "HTTP", [FROM_DISK, PUTS, FROM_RAM].map(|work| (work.name.into(), work)))]
}

pub fn connections(args: &Args) {
    let works = [(FROM_RAM, 1), (FROM_RAM, 5_000), (FROM_DISK, 1), (FROM_DISK, 1_000)];
    let works = works.map(|(work, connections)| {
        let load = Load { connections, ..work.load };
        (format!("{connections}: {}", work.name), Work { load, target: None, ..work })
    });
    compare(args, "HTTP connections", works);
}

fn compare(args: &Args, title: &str, works: impl IntoIterator<Item = (String, Work)>) -> Table {
    let nginx = Nginx::start(args.server_core);
    let more = ["CPU µs", "its", "p99 ms", "bytes read", "refused"];
    let mut table = Table::with_columns(title, Unit::Rate("k/s"), &more);
    for (name, work) in works {
        let servers = Pinned::both(args, work.config);
        for (Pinned { server, .. }, len) in servers.iter().zip(work.fill_len.into_iter().cycle()) {
            let mut client = server.client();
            let keys = (0..work.load.keys).map(|n| format!("key-{n}"));
            keys.for_each(|key| client.put(&key, value(&key, len)));
            assert_eq!(client.get("key-7"), Some(value("key-7", len)));
        }
        let rounds = args.in_turns(|| {
            let theirs = measure(args, &nginx.process, nginx.addr, Load { keys: 0, ..work.load });
            let ours = |Pinned { server, .. }: &Pinned| {
                let sample = measure(args, &server.process, server.data, work.load);
                assert_eq!(
                    sample.read_bytes >= 1000.0,
                    work.is_from_disk,
                    "the wrong tier answered"
                );
                let len = work.fill_len.unwrap_or(work.load.body_len);
                assert_eq!(server.client().get("key-7").map(|value| value.len()), Some(len));
                sample
            };
            (servers.each_ref().map(ours), theirs)
        });
        for (at, server) in servers.iter().enumerate() {
            let of =
                |pick: fn(&Sample) -> f64| median(rounds.iter().map(|(ours, _)| pick(&ours[at])));
            let its_cpu = median(rounds.iter().map(|(_, theirs)| theirs.cpu_micros));
            let [cpu, its_cpu, p99] =
                [of(|it| it.cpu_micros), its_cpu, of(|it| it.p99_millis)].map(figure);
            let refused: f64 = rounds.iter().map(|(ours, _)| ours[at].refused).sum();
            let more =
                [cpu, its_cpu, p99, format!("{:.0}", of(|it| it.read_bytes)), refused.to_string()];
            let pairs = rounds.iter().map(|(ours, theirs)| [ours[at].thousands, theirs.thousands]);
            table.row_with(&format!("{name}, {}", server.name), "nginx", pairs, work.target, &more);
        }
    }
    table
}

pub fn measure(args: &Args, process: &Process, addr: SocketAddr, load: Load) -> Sample {
    let (cpu, read) = (process.cpu_time(), process.disk_read_bytes());
    let outcome = wrk::run(args, addr, load);
    assert!(load.method == "PUT" || outcome.refused == 0.0, "gets missed, or were refused");
    Sample {
        thousands: (outcome.requests - outcome.refused) / outcome.seconds / 1e3,
        refused: outcome.refused,
        cpu_micros: (process.cpu_time() - cpu).as_secs_f64() * 1e6 / outcome.requests,
        p99_millis: outcome.p99_millis,
        read_bytes: (process.disk_read_bytes() - read) as f64 / outcome.requests,
    }
}
