//! Percas's metrics, read from the counts that `/metrics` shows, so that requests record nothing more.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_client::MetricsServiceClient;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, Gauge, Histogram, HistogramDataPoint, Metric, NumberDataPoint,
    ResourceMetrics, ScopeMetrics, Sum, number_data_point,
};
use ragfs_host::Latency;
use tonic::Status;
use tonic::transport::Channel;

use super::export::Signal;
use super::otlp::{Source, scope, text, unix_nanos};
use crate::metrics::{self, OPERATIONS, Outcome};
use crate::server::Node;

/// Percas's lowest bound, in seconds. It has all of ours from there on.
const FIRST_BOUND: f64 = 0.0001;
const CUMULATIVE: i32 = AggregationTemporality::Cumulative as i32;

pub(super) struct Metrics {
    pub node: Arc<Node>,
    pub disk_capacity: u64,
    pub interval: Duration,
    pub since: SystemTime,
}

/// The time that a push covers.
struct Period {
    start: u64,
    end: u64,
}

impl Signal for Metrics {
    const NAME: &str = "metrics";

    fn interval(&self) -> Duration {
        self.interval
    }

    async fn export(&self, channel: Channel, source: &Source, _: bool) -> Result<(), Status> {
        let period = Period { start: unix_nanos(self.since), end: unix_nanos(SystemTime::now()) };
        let metrics = self.operations(&period).into_iter().filter(has_points);
        let metrics = metrics.chain(self.storage(&period)).collect();
        let metrics = ScopeMetrics { scope: scope("percas"), metrics, ..ScopeMetrics::default() };
        let resource_metrics = vec![ResourceMetrics {
            resource: source.resource(),
            scope_metrics: vec![metrics],
            ..ResourceMetrics::default()
        }];
        let request = ExportMetricsServiceRequest { resource_metrics };
        MetricsServiceClient::new(channel).export(request).await.map(drop)
    }
}

impl Metrics {
    fn operations(&self, period: &Period) -> [Metric; 3] {
        let (mut counts, mut bytes, mut durations) = (Vec::new(), Vec::new(), Vec::new());
        for (operation, name) in OPERATIONS.into_iter().enumerate() {
            for outcome in Outcome::ALL {
                let latency = metrics::latency(&self.node, operation, outcome);
                if latency.count() == 0 {
                    continue;
                }
                let labels = vec![text("operation", name), text("status", outcome.name())];
                counts.push(period.number(labels.clone(), latency.count()));
                if outcome == Outcome::Ok {
                    let total = metrics::value_bytes(&self.node, operation);
                    bytes.push(period.number(labels.clone(), total));
                }
                if outcome != Outcome::Redirect {
                    durations.push(period.histogram(labels, &latency));
                }
            }
        }
        let durations = Histogram { data_points: durations, aggregation_temporality: CUMULATIVE };
        [
            metric("percas.operation.count", "", counter(counts)),
            metric("percas.operation.bytes", "byte", counter(bytes)),
            metric("percas.operation.duration", "second", Data::Histogram(durations)),
        ]
    }

    fn storage(&self, period: &Period) -> [Metric; 4] {
        let (used, io) = (self.node.store.usage().disk_used_bytes, self.node.store.disk_io());
        let gauge = |value| Data::Gauge(Gauge { data_points: vec![period.number(vec![], value)] });
        let by_direction = |read, write| {
            let point = |name, value| period.number(vec![text("operation", name)], value);
            counter(vec![point("read", read), point("write", write)])
        };
        [
            metric("percas.storage.capacity", "byte", gauge(self.disk_capacity)),
            metric("percas.storage.used", "byte", gauge(used)),
            metric("percas.storage.io.count", "", by_direction(io.reads, io.writes)),
            metric(
                "percas.storage.io.bytes",
                "byte",
                by_direction(io.read_bytes, io.written_bytes),
            ),
        ]
    }
}

impl Period {
    fn number(&self, attributes: Vec<KeyValue>, value: u64) -> NumberDataPoint {
        NumberDataPoint {
            attributes,
            start_time_unix_nano: self.start,
            time_unix_nano: self.end,
            value: Some(number_data_point::Value::AsInt(value as i64)),
            ..NumberDataPoint::default()
        }
    }

    fn histogram(&self, attributes: Vec<KeyValue>, latency: &Latency) -> HistogramDataPoint {
        let (finer, buckets): (Vec<_>, Vec<_>) =
            latency.buckets().into_iter().partition(|&(bound, _)| bound < FIRST_BOUND);
        let (mut explicit_bounds, mut bucket_counts): (Vec<_>, Vec<_>) =
            buckets.into_iter().unzip();
        bucket_counts[0] += finer.iter().map(|&(_, count)| count).sum::<u64>();
        // OTLP leaves the infinite bound out.
        explicit_bounds.pop();
        HistogramDataPoint {
            attributes,
            start_time_unix_nano: self.start,
            time_unix_nano: self.end,
            count: latency.count(),
            sum: Some(latency.sum.as_secs_f64()),
            bucket_counts,
            explicit_bounds,
            ..HistogramDataPoint::default()
        }
    }
}

/// Some collectors take a metric with none for an error.
fn has_points(metric: &Metric) -> bool {
    match &metric.data {
        Some(Data::Sum(sum)) => !sum.data_points.is_empty(),
        Some(Data::Histogram(histogram)) => !histogram.data_points.is_empty(),
        _ => true,
    }
}

fn counter(data_points: Vec<NumberDataPoint>) -> Data {
    Data::Sum(Sum { data_points, aggregation_temporality: CUMULATIVE, is_monotonic: true })
}

fn metric(name: &str, unit: &str, data: Data) -> Metric {
    Metric { name: name.into(), unit: unit.into(), data: Some(data), ..Metric::default() }
}
