//! The page that `/metrics` serves.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use ragfs_host::Latency;

use super::{OPERATIONS, Operation, Outcome, STATUSES, latency, tallies, value_bytes};
use crate::http::Files;
use crate::resp;
use crate::server::Node;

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
