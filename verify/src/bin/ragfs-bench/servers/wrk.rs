//! The load: wrk, on one core.

use std::fs;
use std::net::SocketAddr;

use ragfs_verify::harness::{output_of, scratch_dir};

use super::on_core;
use crate::Args;

/// The requests to send.
#[derive(Clone, Copy)]
pub struct Load<'a> {
    pub method: &'static str,
    pub connections: usize,
    /// With none it sends one fixed GET, which is the least work for wrk.
    pub keys: usize,
    /// The N of each `key-N`. With none, they count from 0.
    pub numbers: &'a [usize],
    pub body_len: usize,
}

impl Load<'_> {
    pub const fn gets(keys: usize) -> Self {
        Self { method: "GET", connections: 64, keys, numbers: &[], body_len: 0 }
    }
}

pub struct Outcome {
    pub requests: f64,
    pub seconds: f64,
    pub p99_millis: f64,
    /// Replies of 400 and up.
    pub refused: f64,
}

pub fn run(args: &Args, addr: SocketAddr, load: Load) -> Outcome {
    let Load { method, connections, keys, numbers, body_len } = load;
    let mut script = String::from(
        "function done(run, latency)
           local e = run.errors
           print('outcome', run.requests, run.duration, latency:percentile(99),
                 e.connect + e.read + e.write + e.timeout, e.status)
         end\n",
    );
    if keys > 0 {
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
    let printed = output_of(
        on_core(args.load_core, "wrk")
            .args(["-t1", "-s", "load.lua", &format!("-c{connections}")])
            .args([format!("-d{}s", args.seconds), format!("http://{addr}/")])
            .current_dir(dir.path()),
    );
    let figures =
        printed.lines().find_map(|line| line.strip_prefix("outcome")).expect("it is done");
    let figures: Vec<f64> =
        figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    assert_eq!(figures[3], 0.0, "requests timed out, or connections broke");
    Outcome {
        requests: figures[0],
        seconds: figures[1] / 1e6,
        p99_millis: figures[2] / 1e3,
        refused: figures[4],
    }
}
