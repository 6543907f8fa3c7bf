//! Log files, and logs, traces and metrics over OTLP.

use std::collections::BTreeMap;
use std::fs;

use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::{ScopeMetrics, number_data_point};
use ragfs_verify::harness::{Client, Cluster, Server, Shell, Site};
use serde_json::Value;

use crate::collector::{Collector, labels, text};
use crate::{SMALL, eventually};

for_both_shells!(
    a_stop_flushes_the_metrics_of_percas,
    a_redirect_adds_to_the_count_only,
    a_request_is_a_span_of_its_callers_trace,
    an_absent_collector_costs_one_warning_until_it_appears,
    log_files_are_json_and_only_the_oldest_of_ours_go,
);

fn exporting(shell: Shell, collector: &Collector, push_interval: &str) -> Site {
    let url = collector.url();
    let config = format!(
        "{SMALL}storage.cache2.l1_capacity = 0
        [telemetry]
        logs.opentelemetry = {{ filter = 'DEBUG', otlp_endpoint = '{url}' }}
        traces = {{ capture_log_filter = 'DEBUG', opentelemetry.otlp_endpoint = '{url}' }}
        metrics.opentelemetry = {{ push_interval = '{push_interval}', otlp_endpoint = '{url}' }}"
    );
    Site::new(shell, &config)
}

fn listening() -> Collector {
    let mut collector = Collector::absent();
    collector.listen();
    collector
}

/// Each point's value, or a histogram's count, by `name (unit) labels`.
fn series(push: &ScopeMetrics) -> BTreeMap<String, u64> {
    let mut series = BTreeMap::new();
    for metric in &push.metrics {
        let name = |attributes| format!("{} ({}) {}", metric.name, metric.unit, labels(attributes));
        let numbers = match metric.data.as_ref().unwrap() {
            Data::Gauge(gauge) => &gauge.data_points,
            Data::Sum(sum) if sum.is_monotonic => &sum.data_points,
            Data::Histogram(histogram) => {
                for point in &histogram.data_points {
                    let bounds = [1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1., 5.];
                    assert_eq!(point.explicit_bounds, bounds);
                    assert_eq!(point.bucket_counts.len(), bounds.len() + 1);
                    assert_eq!(point.bucket_counts.iter().sum::<u64>(), point.count);
                    series.insert(name(&point.attributes), point.count);
                }
                continue;
            }
            other => panic!("{other:?}"),
        };
        for point in numbers {
            let Some(number_data_point::Value::AsInt(value)) = point.value else { panic!() };
            series.insert(name(&point.attributes), value as u64);
        }
    }
    series
}

fn a_stop_flushes_the_metrics_of_percas(shell: Shell) {
    let collector = listening();
    let site = exporting(shell, &collector, "1h");
    site.start().stop();
    let server = Server::start(site.command().args(["-s", "edge"])).unwrap();
    let mut client = server.client();
    client.put("a", [1; 1_000_000]);
    client.put("b", "12345");
    assert!(client.get("b").is_some() && client.get("b").is_some() && client.get("c").is_none());
    client.delete("b");
    assert_eq!(client.request("POST", "/a", &[]).status, 405);
    assert_eq!(server.metric(r#"ragfs_value_bytes_total{operation="put"}"#), 1_000_005);
    eventually("the value is written", || {
        server.metric("ragfs_store_disk_written_bytes_total") > 1_000_000
    });
    let read_bytes = server.metric("ragfs_store_disk_read_bytes_total");
    server.stop();

    let received = collector.received();
    assert_eq!(received.metrics.scope.as_ref().unwrap().name, "percas");
    assert!(labels(&received.resources.last().unwrap().attributes).contains("service.name=edge "));
    assert!(text(&received.logs.last().unwrap().body).starts_with("closed warm"));
    let mut series = series(&received.metrics);
    let mut take = |name: &str| series.remove(&format!("percas.{name}")).expect(name);
    for (labels, count, bytes) in [
        ("operation=get status=ok", 2, Some(10)),
        ("operation=get status=not_found", 1, None),
        ("operation=put status=ok", 2, Some(1_000_005)),
        ("operation=delete status=ok", 1, Some(0)),
        ("operation=unknown status=error", 1, None),
    ] {
        assert_eq!(take(&format!("operation.count () {labels}")), count);
        assert_eq!(take(&format!("operation.duration (second) {labels}")), count);
        assert_eq!(bytes.map(|_| take(&format!("operation.bytes (byte) {labels}"))), bytes);
    }
    assert_eq!(take("storage.capacity (byte) "), 32 << 20);
    assert!((1_000_000..2_000_000).contains(&take("storage.used (byte) ")));
    assert!(take("storage.io.count () operation=read") > 0);
    assert!(take("storage.io.count () operation=write") > 0);
    assert!(take("storage.io.bytes (byte) operation=read") >= read_bytes);
    assert!(take("storage.io.bytes (byte) operation=write") > 1_000_000);
    assert_eq!(series, BTreeMap::new());
}

fn a_redirect_adds_to_the_count_only(shell: Shell) {
    let collector = listening();
    let endpoint = format!("telemetry.metrics.opentelemetry.otlp_endpoint = '{}'", collector.url());
    let mut cluster = Cluster::start(shell, 2, &format!("{SMALL}{endpoint}"));
    cluster.put(0, &cluster.key_of(1), "value");
    cluster.stop(0);
    let mut series = series(&collector.received().metrics);
    series.retain(|name, _| name.contains("operation=put"));
    let redirects = "percas.operation.count () operation=put status=redirect";
    assert_eq!(series, [(redirects.to_owned(), 1)].into());
}

fn a_request_is_a_span_of_its_callers_trace(shell: Shell) {
    let collector = listening();
    let site = exporting(shell, &collector, "1h");
    let server = site.start();
    let mut client = server.client();
    let mut traced = |line: &str, traceparent: &str| {
        let head = format!("{line} HTTP/1.1\r\nhost: a\r\ntraceparent: {traceparent}\r\n\r\n");
        client.send(head.as_bytes()).unwrap();
        client.receive().unwrap().status
    };
    let (trace, parent) = ("ab".repeat(16), "cd".repeat(8));
    assert_eq!(traced("PUT /v1/cache?key=secret&ttl=0", &format!("00-{trace}-{parent}-01")), 400);
    assert_eq!(traced("PUT /secret", &format!("00-{trace}-{parent}-00")), 201);
    assert_eq!(traced("GET /secret", &format!("00-{}-{parent}-01", "0".repeat(32))), 200);
    assert_eq!(traced("DELETE /secret", "nonsense"), 204);
    server.stop();

    let received = collector.received();
    let [refused, get, delete] = &received.spans[..] else { panic!("{:?}", received.spans) };
    assert_eq!(
        (&refused.trace_id[..], &refused.parent_span_id[..]),
        (&[0xab; 16][..], &[0xcd; 8][..])
    );
    assert_eq!(
        labels(&refused.attributes),
        "http.request.method=PUT http.response.status_code=400"
    );
    assert!(refused.events[0].name.contains("ttl"), "{refused:?}");
    let log = received.logs.iter().find(|log| log.span_id == refused.span_id).unwrap();
    assert_eq!((text(&log.body), &*log.severity_text), (refused.events[0].name.clone(), "DEBUG"));
    for (span, name) in [(get, "GET"), (delete, "DELETE")] {
        assert_eq!((&*span.name, span.trace_id.len(), span.span_id.len()), (name, 16, 8));
        assert!(span.parent_span_id.is_empty() && span.events.is_empty());
        assert!(span.start_time_unix_nano >= refused.end_time_unix_nano);
    }
    assert_ne!(get.trace_id, delete.trace_id);
    assert!(!format!("{:?}{:?}", received.spans, received.logs).contains("secret"));
}

fn an_absent_collector_costs_one_warning_until_it_appears(shell: Shell) {
    let mut collector = Collector::absent();
    let site = exporting(shell, &collector, "50ms");
    let server = site.start();
    let warnings = || server.log().matches("dropping telemetry").count();
    eventually("it warns", || warnings() > 0);
    let mut client = server.client();
    (0..100).for_each(|_| client.put("key", "value"));
    // Long enough for a retry.
    std::thread::sleep(std::time::Duration::from_millis(2500));

    collector.listen();
    eventually("it notices", || server.log().contains("takes telemetry again"));
    client.delete("key");
    let is_counted = || {
        let series = series(&collector.received().metrics);
        series.contains_key("percas.operation.count () operation=delete status=ok")
    };
    eventually("exports resume", || is_counted() && !collector.received().spans.is_empty());
    assert_eq!(
        Vec::from_iter(collector.received().spans.iter().map(|span| &span.name)),
        ["DELETE"]
    );
    let puts =
        series(&collector.received().metrics)["percas.operation.count () operation=put status=ok"];
    assert_eq!((puts, warnings()), (100, 1), "{}", server.log());

    drop(collector);
    eventually("it warns of the next outage", || warnings() == 2);
    assert_eq!(Client::connect(server.data).get("key"), None);
    assert!(!server.log().contains("ERROR"), "{}", server.log());
    server.stop();
}

fn log_files_are_json_and_only_the_oldest_of_ours_go(shell: Shell) {
    let files = "telemetry.logs.file = { filter = 'INFO', dir = 'logs', max_files = 2 }";
    let site = Site::new(shell, &format!("{SMALL}{files}"));
    let dir = site.path().join("logs");
    fs::create_dir(&dir).unwrap();
    let older = ["edge.log", "edge.json.2020-01-01-01.log", "edge.json.2020-01-01-02.log"];
    for name in older {
        fs::write(dir.join(name), "").unwrap();
        // Their age is told by a clock that ticks every few milliseconds.
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let start = |filter| Server::start(site.command().args(["-s", "edge"]).env("RUST_LOG", filter));
    let logged = || {
        let files = dir.read_dir().unwrap().map(|file| fs::read_to_string(file.unwrap().path()));
        let lines: String = files.map(Result::unwrap).collect();
        Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };

    let server = start("debug").unwrap();
    assert_eq!(older.map(|name| dir.join(name).exists())[..2], [true, false]);
    assert_eq!(server.client().request("GET", "/v1/cache", &[]).status, 400);
    assert!(server.log().contains("refused a request"));
    server.stop();
    assert!(logged().iter().all(|line| line["level"] != "DEBUG" && line["timestamp"].is_string()));
    assert!(logged().iter().any(|line| line["message"] == "closed warm, with 0 entries"));

    site.configure(&format!("storage.disk_capacity = 1\n{files}"));
    let refusal = start("error").err().unwrap();
    let fatal = logged().into_iter().find(|line| line["level"] == "ERROR").unwrap();
    assert_eq!(refusal, format!("{}: {}\n", shell.name(), fatal["message"].as_str().unwrap()));

    site.configure("telemetry.logs.file.dir = 'ragfs.toml'");
    assert!(site.refusal().contains("telemetry.logs.file.dir: cannot log to"));
    let usage = site.command().args(["-s", "../edge"]).output().unwrap();
    assert_eq!(usage.status.code(), Some(2));
}
