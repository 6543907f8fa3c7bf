//! What a server takes, period by period.

use std::fmt::Write;
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::Mutex;
use ragfs_verify::harness::Server;

const SAMPLES: u32 = 50;
/// In a shorter period, times say more about the machine's other work than about the server.
const LONG_ENOUGH_TO_TIME: Duration = Duration::from_secs(30);

pub struct Period {
    length: Duration,
    steps: usize,
    /// The least that was seen, which a leak raises and a passing request doesn't.
    memory: u64,
    /// The median, less those of open connections.
    descriptors: u64,
    cpu_per_step: Duration,
    median: Duration,
    p99: Duration,
}

impl Period {
    /// Watches until `end`, and takes the latencies that were noted meanwhile.
    pub fn watch(server: &Server, end: Instant, latencies: &Mutex<Vec<Duration>>) -> Self {
        let length = end - Instant::now();
        let (process, cpu_before) = (&server.process, server.process.cpu_time());
        let (mut memory, mut descriptors) = (u64::MAX, Vec::new());
        while descriptors.is_empty() || Instant::now() < end {
            thread::sleep(length / SAMPLES);
            memory = memory.min(process.memory());
            let connections = server.metric("ragfs_connections");
            descriptors.push(process.descriptors().saturating_sub(connections));
        }
        let mut latencies = mem::take(&mut *latencies.lock());
        latencies.sort();
        descriptors.sort();
        let steps = latencies.len();
        let percentile = |n| latencies.get(steps * n / 100).copied().unwrap_or(length);
        Self {
            length,
            steps,
            memory,
            descriptors: descriptors[descriptors.len() / 2],
            cpu_per_step: (process.cpu_time() - cpu_before) / steps.max(1) as u32,
            median: percentile(50),
            p99: percentile(99),
        }
    }

    pub fn assert_no_worse_than(&self, early: &Self) {
        assert!(self.descriptors <= early.descriptors + 4, "descriptors leak");
        let is_long = self.length >= LONG_ENOUGH_TO_TIME;
        // Two searches that overlap for the first time add a thread. A short run is still warming.
        let slack = if is_long { 6 << 20 } else { 16 << 20 };
        assert!(self.memory <= early.memory + slack, "memory grows");
        if is_long {
            assert!(self.cpu_per_step <= 2 * early.cpu_per_step, "requests take ever more CPU");
            assert!(self.median <= 3 * early.median + Duration::from_millis(1), "latency grows");
        }
    }
}

pub fn table(periods: &[Period]) -> String {
    let mut table =
        "| steps | memory, MiB | descriptors | CPU a step | median | p99 |\n".to_owned();
    for Period { steps, memory, descriptors, cpu_per_step, median, p99, .. } in periods {
        let memory = *memory as f64 / f64::from(1 << 20);
        let times = format!("{cpu_per_step:.0?} | {median:.0?} | {p99:.0?}");
        writeln!(table, "| {steps} | {memory:.1} | {descriptors} | {times} |").unwrap();
    }
    table
}
