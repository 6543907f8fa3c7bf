//! The load: wrk, with 64 connections on one core.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;

use ragfs_verify::harness::scratch_dir;

use crate::Args;

/// The requests to send.
#[derive(Clone, Copy)]
pub struct Load<'a> {
    pub method: &'static str,
    pub keys: usize,
    /// The N of each `key-N`. With none, they count from 0.
    pub numbers: &'a [usize],
    pub body_len: usize,
}

pub struct Outcome {
    pub requests: f64,
    pub seconds: f64,
    pub p99_millis: f64,
    /// Replies of 400 and up, timeouts and broken connections.
    pub errors: u64,
}

/// With no `load` it sends one fixed GET, which is the least work for wrk.
pub fn run(args: &Args, addr: SocketAddr, load: Option<Load>) -> Outcome {
    let mut script = String::from(
        "function done(run, latency)
           local e = run.errors
           print('outcome', run.requests, run.duration, latency:percentile(99),
                 e.connect + e.read + e.write + e.status + e.timeout)
         end\n",
    );
    if let Some(Load { method, keys, numbers, body_len }) = load {
        let numbers = String::from_iter(numbers.iter().map(|number| format!("{number},")));
        // Made ahead and shuffled, so that the script costs little for each request.
        script += &format!(
            "local all, at, numbers = {{}}, 0, {{{numbers}}}
             function init()
               local body = {body_len} > 0 and string.rep('x', {body_len}) or nil
               for n = 1, {keys} do
                 local other = math.random(n)
                 all[n] = all[other]
                 local path = '/v1/cache?key=key-' .. (numbers[n] or n - 1)
                 all[other] = wrk.format('{method}', path, nil, body)
               end
             end
             function request() at = at % {keys} + 1; return all[at] end"
        );
    }
    let dir = scratch_dir();
    fs::write(dir.path().join("load.lua"), script).unwrap();
    let output = Command::new("taskset")
        .args(["-c", &args.load_core.to_string(), "wrk", "-t1", "-c64", "-s", "load.lua"])
        .args([format!("-d{}s", args.seconds), format!("http://{addr}/")])
        .current_dir(dir.path())
        .output()
        .expect("taskset is installed");
    let printed = String::from_utf8_lossy(&output.stdout);
    let figures = printed.lines().find_map(|line| line.strip_prefix("outcome"));
    let figures = figures
        .unwrap_or_else(|| panic!("wrk failed: {}", String::from_utf8_lossy(&output.stderr)));
    let figures: Vec<f64> =
        figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    Outcome {
        requests: figures[0],
        seconds: figures[1] / 1e6,
        p99_millis: figures[2] / 1e3,
        errors: figures[3] as u64,
    }
}
