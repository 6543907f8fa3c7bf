//! Benchmarks the servers beside their peers, in one run. `docs/performance.md` has the method.

mod c;
mod client;
mod cluster;
mod files;
mod http;
#[cfg(any(feature = "mooncake", feature = "yuanrong"))]
mod native;
mod nginx;
mod resp;
mod scale;
mod traces;
mod wrk;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};

/// Benchmarks ragfs beside its peers. `docs/performance.md` says what it needs.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The benchmarks to run. With none, all.
    suites: Vec<Suite>,
    /// How often each row is measured, in turns with the others.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// The length of one measurement.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=600))]
    seconds: u32,
    /// The core for the server.
    #[arg(long, default_value_t = 0)]
    server_core: usize,
    /// The core for the load.
    #[arg(long, default_value_t = 1)]
    load_core: usize,
    /// Files of `key,size` lines, plain or `.xz`, whose miss ratios `traces` gives.
    #[arg(long, num_args = 1.., required_if_eq("suites", "traces"))]
    trace: Vec<std::path::PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Suite {
    /// Requests a second, as a share of nginx's.
    Http,
    /// Redis commands, beside redis-server.
    Resp,
    /// Ten million entries in 128 MiB, and their recovery.
    Scale,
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
    /// Each tier's miss ratio on each `--trace`, beside LRU and S3-FIFO.
    Traces,
    /// Hits in Mooncake or Yuanrong, beside the bare SDK's. `verify/native.sh --bench` runs it.
    #[cfg(any(feature = "mooncake", feature = "yuanrong"))]
    Native,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if cfg!(debug_assertions) {
        eprintln!("ragfs-bench: build it with --release");
        return ExitCode::FAILURE;
    }
    let is_wanted = |suite| args.suites.is_empty() || args.suites.contains(&suite);
    if is_wanted(Suite::Http) {
        http::run(&args);
    }
    if is_wanted(Suite::Resp) {
        resp::run(&args);
    }
    if is_wanted(Suite::Scale) {
        scale::run(&args);
    }
    if is_wanted(Suite::Cluster) {
        cluster::run(&args);
    }
    if is_wanted(Suite::Client) {
        client::run(&args);
    }
    if is_wanted(Suite::C) {
        c::run(&args);
    }
    if is_wanted(Suite::S3) {
        files::over_s3(&args);
    }
    if is_wanted(Suite::Redis) {
        files::in_redis(&args);
    }
    if is_wanted(Suite::Local) {
        files::on_disk(&args);
    }
    if is_wanted(Suite::Python) {
        files::from_python(&args);
    }
    if is_wanted(Suite::Traces) && !args.trace.is_empty() {
        traces::run(&args);
    }
    #[cfg(any(feature = "mooncake", feature = "yuanrong"))]
    if is_wanted(Suite::Native) {
        native::run(&args);
    }
    ExitCode::SUCCESS
}

/// The median, least and greatest.
fn spread(samples: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut samples: Vec<f64> = samples.collect();
    samples.sort_by(f64::total_cmp);
    [samples[samples.len() / 2], samples[0], samples[samples.len() - 1]]
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
