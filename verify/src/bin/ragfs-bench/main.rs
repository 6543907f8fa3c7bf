//! Benchmarks ragfs beside its peers, in one run. `docs/performance.md` has the method.

mod c;
mod files;
mod fio;
mod library;
#[cfg(any(feature = "mooncake", feature = "yuanrong"))]
mod native;
mod report;
mod servers;
mod traces;
mod wide;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use self::report::{Chart, Table};

/// Benchmarks ragfs beside its peers. `docs/performance.md` says what it needs.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The benchmarks to run. With none, all.
    suites: Vec<Suite>,
    /// How often each row is measured, in turns with its peers.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// About the length of one measurement.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=600))]
    seconds: u32,
    /// The core for the server.
    #[arg(long, default_value_t = 0)]
    server_core: usize,
    /// The core for the load.
    #[arg(long, default_value_t = 1)]
    load_core: usize,
    /// Files of `key,size` lines, plain or `.xz`, whose miss ratios `traces` gives.
    #[arg(long, num_args = 1.., required_if_eq("suites", "traces"))]
    trace: Vec<PathBuf>,
    /// A directory to draw each chart in, if all of its benchmarks are run.
    #[arg(long)]
    charts: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Suite {
    /// The store in one process, beside cache2, foyer and fio.
    Library,
    /// Requests a second, beside nginx.
    Http,
    /// The slowest disk GETs under writes, beside the foyer engine.
    Tail,
    /// Redis commands, beside redis-server and memcached.
    Resp,
    /// Ten million entries in 128 MiB, and their recovery.
    Scale,
    /// Each tier's miss ratio on each `--trace`, beside LRU and S3-FIFO.
    Traces,
    /// What a cluster costs a key's owner, and how long a death stops writes.
    Cluster,
    /// The Rust client's CPU for a get, beside `percas-client`'s.
    Client,
    /// A get from C, beside one from Rust.
    C,
    /// The cached filesystem over S3, 20 ms away.
    S3,
    /// Hits in Redis, beside OpenViking's.
    Redis,
    /// A local directory, with the cache on and off.
    Local,
    /// The wheel, beside OpenViking's binding and diskcache.
    Python,
    /// Values of 16 bytes to 16 MiB, through each interface.
    Sizes,
    /// 1 to 5,000 connections, beside nginx and redis-server.
    Connections,
    /// Large trees and directories, through each interface.
    Trees,
    /// Hits in Mooncake or Yuanrong, beside the bare SDK's. `verify/native.sh --bench` runs it.
    #[cfg(any(feature = "mooncake", feature = "yuanrong"))]
    Native,
}

const CHARTS: [(&str, &[Suite]); 2] = [
    ("store.svg", &[Suite::Library, Suite::Http, Suite::Tail, Suite::Resp]),
    ("files.svg", &[Suite::Redis, Suite::Local, Suite::Python]),
];

impl Suite {
    /// Prints its tables, and returns those for its chart.
    fn run(self, args: &Args) -> Vec<Table> {
        match self {
            Self::Library => return library::run(args),
            Self::Http => return servers::http::run(args),
            Self::Tail => return servers::tail::run(args),
            Self::Resp => return servers::resp::run(args),
            Self::Redis => return vec![files::in_redis(args)],
            Self::Local => return vec![files::on_disk(args)],
            Self::Python => return vec![files::from_python(args)],
            Self::Scale => servers::scale::run(args),
            Self::Traces => traces::run(args),
            Self::Cluster => servers::cluster::run(args),
            Self::Client => servers::client::run(args),
            Self::C => c::run(args),
            Self::S3 => files::over_s3(args),
            Self::Sizes => wide::sizes(args),
            Self::Connections => {
                servers::http::connections(args);
                servers::resp::connections(args);
            }
            Self::Trees => wide::trees(args),
            #[cfg(any(feature = "mooncake", feature = "yuanrong"))]
            Self::Native => native::run(args),
        }
        Vec::new()
    }
}

impl Args {
    /// What each round gives. A round measures ragfs and its peers, one after the other.
    fn in_turns<T>(&self, round: impl FnMut() -> T) -> Vec<T> {
        std::iter::repeat_with(round).take(self.rounds as usize).collect()
    }

    fn wants(&self, suite: &Suite) -> bool {
        self.suites.is_empty() || self.suites.contains(suite)
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    if cfg!(debug_assertions) {
        eprintln!("ragfs-bench: build it with --release");
        return ExitCode::FAILURE;
    }
    servers::allow_many_connections();
    let mut charts = CHARTS.map(|_| Chart::default());
    for suite in Suite::value_variants().iter().filter(|suite| args.wants(suite)) {
        let tables = suite.run(&args);
        let Some(at) = CHARTS.iter().position(|(_, suites)| suites.contains(suite)) else {
            continue;
        };
        let (name, suites) = CHARTS[at];
        charts[at].extend(tables);
        let is_whole = suites.last() == Some(suite) && suites.iter().all(|suite| args.wants(suite));
        if let Some(path) = args.charts.as_ref().filter(|_| is_whole).map(|dir| dir.join(name))
            && let Err(error) = charts[at].draw(&path)
        {
            eprintln!("ragfs-bench: cannot draw {}: {error}", path.display());
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
