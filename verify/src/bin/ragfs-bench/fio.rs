//! What the disk can do, by fio on direct I/O.

use std::path::Path;
use std::process::Command;

use ragfs_verify::harness::output_of;
use serde_json::Value;

use crate::Args;

/// Reads of `len` bytes a second, with 64 in flight.
pub fn random_reads(args: &Args, dir: &Path, len: usize) -> f64 {
    let job = format!("--rw=randread --bs={len} --iodepth=64 --size=400m");
    run(args, dir, &job)["read"]["iops"].as_f64().unwrap()
}

/// Bytes a second, with four writes of 1 MiB in flight, as a store's logs have.
pub fn sequential_writes(args: &Args, dir: &Path) -> f64 {
    run(args, dir, "--rw=write --bs=1m --iodepth=4 --size=1g")["write"]["bw_bytes"]
        .as_f64()
        .unwrap()
}

fn run(args: &Args, dir: &Path, job: &str) -> Value {
    let mut fio = Command::new("fio");
    fio.args("--name=job --direct=1 --ioengine=io_uring --time_based --ramp_time=1".split(' '));
    fio.args(job.split(' ')).arg(format!("--runtime={}", args.seconds));
    let report = output_of(fio.arg("--output-format=json").current_dir(dir));
    serde_json::from_str::<Value>(&report).unwrap()["jobs"][0].take()
}
