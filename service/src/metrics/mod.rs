//! What `/metrics` reports.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hyper::StatusCode;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{
    DescriptorEncoder, EncodeLabelSet, EncodeMetric, NoLabelSet, text,
};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use ragfs_host::{Histogram, Latency};

use crate::http::Files;
use crate::resp;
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

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The node's metrics, in Prometheus's OpenMetrics text format.
pub(crate) fn render(node: &Arc<Node>) -> String {
    let mut registry = Registry::with_prefix("ragfs");
    registry.register_collector(Box::new(NodeCollector(node.clone())));
    let mut page = String::new();
    text::encode(&mut page, &registry).expect("a string can be written");
    page
}

struct NodeCollector(Arc<Node>);

impl fmt::Debug for NodeCollector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("NodeCollector")
    }
}

impl Collector for NodeCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        self.encode_requests(&mut encoder)?;
        let (node, usage) = (&self.0, self.0.store.usage());
        let recovered = node.store.native().map_or(0, |store| store.recovery().entries);
        let gauges = [
            (
                "connections",
                "Open connections to the data, file and RESP ports.",
                node.data_connections.used() as u64,
            ),
            ("fenced", "1 while the node has no lease.", node.cluster.fence().is_some().into()),
            ("requests_in_progress", "Requests being handled.", node.requests.used() as u64),
            ("upload_bytes", "Memory reserved for uploads.", node.uploads.used() as u64),
            ("download_bytes", "Memory held by large replies.", node.downloads.used() as u64),
            ("store_entries", "Keys with a value.", usage.entries),
            ("store_max_entries", "Keys that the index has room for.", usage.max_entries),
            ("store_recovered_entries", "Keys found at the start.", recovered),
            ("store_ram_entries", "Keys in the RAM tier.", usage.ram_entries),
            ("store_ram_used_bytes", "The part of the RAM tier in use.", usage.ram_used_bytes),
            ("store_ram_capacity_bytes", "The size of the RAM tier.", usage.ram_capacity_bytes),
            ("store_disk_used_bytes", "The part of the logs in use.", usage.disk_used_bytes),
            ("store_disk_capacity_bytes", "The size of the logs.", usage.disk_capacity_bytes),
        ];
        for (name, help, value) in gauges {
            encoder.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)?;
        }
        let io = node.store.disk_io();
        let counters = [
            ("store_ram_hits", "Gets answered from RAM.", usage.ram_hits),
            ("store_disk_hits", "Gets answered from a log.", usage.disk_hits),
            ("store_misses", "Gets that found nothing.", usage.misses),
            ("store_evictions", "Entries dropped to make room.", usage.evictions),
            ("store_appended_bytes", "Bytes that went into the logs.", usage.appended_bytes),
            ("store_copied_bytes", "Bytes of hot entries copied forward.", usage.copied_bytes),
            ("store_disk_reads", "Reads of the disk.", io.reads),
            ("store_disk_read_bytes", "Bytes read from the disk.", io.read_bytes),
            ("store_disk_writes", "Writes to the disk.", io.writes),
            ("store_disk_written_bytes", "Bytes written to the disk.", io.written_bytes),
            ("store_corruptions", "Records that failed their checksum.", usage.corruptions),
            ("store_write_errors", "Writes that the disk refused.", usage.write_errors),
        ];
        for (name, help, value) in counters {
            encode_counter(&mut encoder, name, help, value)?;
        }
        encode_resp(&mut encoder, &node.resp)?;
        node.files.as_ref().map_or(Ok(()), |files| encode_files(&mut encoder, files))
    }
}

fn encode_counter(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    value: u64,
) -> fmt::Result {
    let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
    metric.encode_counter::<NoLabelSet, _, u64>(&value, None)
}

fn encode_resp(encoder: &mut DescriptorEncoder, resp: &resp::Shared) -> fmt::Result {
    for (name, help, value) in resp.counters() {
        encode_counter(encoder, name, help, value)?;
    }
    let (name, help) = ("resp_commands", "Redis commands, from clients and other nodes.");
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
    for (command, count) in resp.commands().filter(|&(_, count)| count > 0) {
        let labels = [("command", command)];
        family.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&count, None)?;
    }
    Ok(())
}

fn encode_files(encoder: &mut DescriptorEncoder, files: &Files) -> fmt::Result {
    let (name, help) = ("file_requests", "Answered requests to the file port.");
    files.requests.0.encode(encoder.encode_descriptor(name, help, None, MetricType::Counter)?)?;
    let Some(metrics) = files.cache.as_ref().map(|cache| cache.metrics()) else { return Ok(()) };
    for (name, help, value) in metrics.counters() {
        encode_counter(encoder, &format!("fs_{name}"), help, value)?;
    }
    let (name, help) = ("fs_provider_duration_seconds", "Calls to the cache's provider.");
    encode_latencies(encoder, name, help, metrics.latencies())
}

fn encode_latencies<'a>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    by_operation: impl Iterator<Item = (&'static str, &'a Latency)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Histogram)?;
    for (operation, latency) in by_operation {
        let (labels, seconds) = ([("operation", operation)], latency.sum.as_secs_f64());
        let mut metric = family.encode_family(&labels)?;
        metric.encode_histogram::<NoLabelSet>(
            seconds,
            latency.count(),
            &latency.buckets(),
            None,
        )?;
    }
    Ok(())
}

impl NodeCollector {
    fn encode_requests(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let help = "Answered requests to the data port.";
        let mut family = encoder.encode_descriptor("requests", help, None, MetricType::Counter)?;
        for (operation, name) in OPERATIONS.into_iter().enumerate() {
            for (at, status) in STATUSES.into_iter().enumerate() {
                let count: u64 =
                    tallies(&self.0, operation).map(|tally| tally.statuses[at].get()).sum();
                if count > 0 {
                    let labels = [("operation", name), ("status", &status.to_string())];
                    family
                        .encode_family(&labels)?
                        .encode_counter::<NoLabelSet, _, u64>(&count, None)?;
                }
            }
        }

        let (name, help) = ("value_bytes", "Bytes of the values that were found or stored.");
        let mut family = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
        for operation in [Operation::Get as usize, Operation::Put as usize] {
            family
                .encode_family(&[("operation", OPERATIONS[operation])])?
                .encode_counter::<NoLabelSet, _, u64>(&value_bytes(&self.0, operation), None)?;
        }

        let (name, help) = ("request_duration_seconds", "From a request's headers to its reply.");
        let latency = |operation| {
            Outcome::ALL.into_iter().map(|outcome| latency(&self.0, operation, outcome)).sum()
        };
        let latencies: [Latency; OPERATIONS.len()] = std::array::from_fn(latency);
        encode_latencies(encoder, name, help, OPERATIONS.into_iter().zip(&latencies))
    }
}
