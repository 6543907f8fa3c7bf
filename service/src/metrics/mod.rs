//! Counts of requests, which `/metrics` and the collector read.

mod page;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hyper::StatusCode;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use ragfs_host::{Histogram, Latency};

pub(crate) use self::page::{CONTENT_TYPE, render};
use crate::server::Node;

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Get,
    Put,
    Delete,
    Unknown,
}

pub(crate) const OPERATIONS: [&str; 4] = ["get", "put", "delete", "unknown"];
const STATUSES: [u16; 13] = [200, 201, 204, 404, 307, 400, 401, 405, 408, 413, 429, 503, 500];

/// A class of statuses, as Percas labels them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Ok,
    NotFound,
    Redirect,
    Error,
}

impl Outcome {
    pub const ALL: [Self; 4] = [Self::Ok, Self::NotFound, Self::Redirect, Self::Error];

    fn of(status: StatusCode) -> Self {
        match status.as_u16() {
            200..300 => Self::Ok,
            404 => Self::NotFound,
            307 => Self::Redirect,
            _ => Self::Error,
        }
    }

    pub fn name(self) -> &'static str {
        ["ok", "not_found", "redirect", "error"][self as usize]
    }
}

/// One worker's counts, which only it writes.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Tally([OperationTally; OPERATIONS.len()]);

#[derive(Default)]
struct OperationTally {
    statuses: [Count; STATUSES.len()],
    durations: [Histogram; Outcome::ALL.len()],
    value_bytes: Count,
}

impl Tally {
    pub fn record(&self, operation: Operation, status: StatusCode, took: Duration) {
        let tally = &self.0[operation as usize];
        tally.durations[Outcome::of(status) as usize].record(took);
        let status = STATUSES.iter().position(|&known| status == known);
        tally.statuses[status.unwrap_or(STATUSES.len() - 1)].add_one();
    }

    /// Counts a value that was stored or found.
    pub fn add_value_bytes(&self, operation: Operation, len: usize) {
        self.0[operation as usize].value_bytes.add(len as u64);
    }
}

/// A count that one thread writes, and so needs no locked instruction.
#[derive(Default)]
pub(crate) struct Count(AtomicU64);

impl Count {
    #[inline]
    pub fn add_one(&self) {
        self.add(1);
    }

    #[inline]
    fn add(&self, more: u64) {
        self.0.store(self.get() + more, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// All workers' requests, for the operation at that place in [`OPERATIONS`].
pub(crate) fn latency(node: &Node, operation: usize, outcome: Outcome) -> Latency {
    tallies(node, operation).map(|tally| tally.durations[outcome as usize].snapshot()).sum()
}

pub(crate) fn value_bytes(node: &Node, operation: usize) -> u64 {
    tallies(node, operation).map(|tally| tally.value_bytes.get()).sum()
}

fn tallies(node: &Node, operation: usize) -> impl Iterator<Item = &OperationTally> {
    node.tallies.iter().map(move |tally| &tally.0[operation])
}

/// The file port's answered requests.
#[derive(Default)]
pub(crate) struct FileRequests(Family<FileLabels, Counter>);

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct FileLabels {
    operation: &'static str,
    status: u16,
}

impl FileRequests {
    pub fn record(&self, operation: &'static str, status: StatusCode) {
        self.0.get_or_create(&FileLabels { operation, status: status.as_u16() }).inc();
    }
}
