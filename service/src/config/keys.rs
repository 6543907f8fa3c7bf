//! The one list of keys. The file, the environment and the suggestions all go by it.

use super::Config;
use super::value::Value;

/// Checks a value and stores it, or says what was expected.
type Setter = fn(&mut Config, &Value) -> Result<(), String>;

/// Every key by its dotted name.
#[rustfmt::skip]
pub(super) const KEYS: &[(&str, Setter)] = &[
    ("server.dir", |c, v| v.path().map(|x| c.server.dir = x)),
    ("server.listen_data_addr", |c, v| v.address().map(|x| c.server.listen_data_addr = x)),
    ("server.listen_ctrl_addr", |c, v| v.address().map(|x| c.server.listen_ctrl_addr = x)),
    ("server.listen_files_addr", |c, v| v.address().map(|x| c.server.listen_files_addr = x)),
    ("server.listen_resp_addr", |c, v| v.address().map(|x| c.server.listen_resp_addr = Some(x))),
    ("server.token_env", |c, v| v.variable_name().map(|x| c.server.token_env = Some(x))),
    ("server.advertise_data_addr", |c, v| v.address().map(|x| c.server.advertise_data_addr = Some(x))),
    ("server.advertise_ctrl_addr", |c, v| v.address().map(|x| c.server.advertise_ctrl_addr = Some(x))),
    ("server.initial_peers", |c, v| v.peers().map(|x| c.server.initial_peers = x)),
    ("server.cluster_id", |c, v| v.string("percas-cluster").map(|x| c.server.cluster_id = x)),
    ("server.threads", |c, v| v.threads().map(|x| c.server.threads = Some(x))),

    ("server.request_limits.max_body_bytes", |c, v| v.positive_size().map(|x| c.server.request_limits.max_body_bytes = x)),
    ("server.request_limits.max_inflight_body_bytes", |c, v| v.positive_size().map(|x| c.server.request_limits.max_inflight_body_bytes = x)),
    ("server.request_limits.max_concurrent_requests", |c, v| v.positive().map(|x| c.server.request_limits.max_concurrent_requests = x)),
    ("server.request_limits.max_connections", |c, v| v.positive().map(|x| c.server.request_limits.max_connections = x)),
    ("server.request_limits.body_timeout_ms", |c, v| v.positive().map(|x| c.server.request_limits.body_timeout_ms = x)),

    ("storage.engine", |c, v| v.engine().map(|x| c.storage.engine = x)),
    ("storage.data_dir", |c, v| v.path().map(|x| c.storage.data_dir = Some(x))),
    ("storage.disk_capacity", |c, v| v.size().map(|x| c.storage.disk_capacity = x)),
    ("storage.memory_capacity", |c, v| v.size().map(|x| c.storage.memory_capacity = Some(x))),

    ("storage.cache2.region_size", |c, v| v.size().map(|x| c.storage.cache2.region_size = x)),
    ("storage.cache2.append_shards", |c, v| v.positive().map(|x| c.storage.cache2.append_shards = x)),
    ("storage.cache2.l1_capacity", |c, v| v.size().map(|x| c.storage.cache2.l1_capacity = Some(x))),

    ("storage.foyer.disk_throttle.read_iops", |c, v| v.positive().map(|x| c.throttle().read_iops = Some(x))),
    ("storage.foyer.disk_throttle.write_iops", |c, v| v.positive().map(|x| c.throttle().write_iops = Some(x))),
    ("storage.foyer.disk_throttle.read_throughput", |c, v| v.positive_size().map(|x| c.throttle().read_throughput = Some(x))),
    ("storage.foyer.disk_throttle.write_throughput", |c, v| v.positive_size().map(|x| c.throttle().write_throughput = Some(x))),
    ("storage.foyer.disk_throttle.iops_counter.mode", |c, v| v.counts_by_size().map(|x| c.throttle().counts_by_size = Some(x))),
    ("storage.foyer.disk_throttle.iops_counter.size", |c, v| v.positive_size().map(|x| c.throttle().size = Some(x))),

    ("storage.disk_throttle.read_iops", |c, v| v.positive().map(|x| c.throttle().read_iops = Some(x))),
    ("storage.disk_throttle.write_iops", |c, v| v.positive().map(|x| c.throttle().write_iops = Some(x))),
    ("storage.disk_throttle.read_throughput", |c, v| v.positive_size().map(|x| c.throttle().read_throughput = Some(x))),
    ("storage.disk_throttle.write_throughput", |c, v| v.positive_size().map(|x| c.throttle().write_throughput = Some(x))),
    ("storage.disk_throttle.iops_counter.mode", |c, v| v.counts_by_size().map(|x| c.throttle().counts_by_size = Some(x))),
    ("storage.disk_throttle.iops_counter.size", |c, v| v.positive_size().map(|x| c.throttle().size = Some(x))),

    ("telemetry.logs.stderr.filter", |c, v| v.filter().map(|x| c.telemetry.stderr_filter = Some(x))),
    ("telemetry.logs.file.filter", |c, v| v.filter().map(|x| c.telemetry.file_filter = Some(x))),
    ("telemetry.logs.file.dir", |c, v| v.path().map(|x| c.telemetry.file_dir = Some(x))),
    ("telemetry.logs.file.max_files", |c, v| v.positive().map(|x| c.telemetry.max_files = Some(x))),
    ("telemetry.logs.opentelemetry.filter", |c, v| v.filter().map(|x| c.telemetry.logs_filter = Some(x))),
    ("telemetry.logs.opentelemetry.otlp_endpoint", |c, v| v.endpoint().map(|x| c.telemetry.logs_endpoint = Some(x))),
    ("telemetry.traces.capture_log_filter", |c, v| v.filter().map(|x| c.telemetry.capture_log_filter = Some(x))),
    ("telemetry.traces.opentelemetry.otlp_endpoint", |c, v| v.endpoint().map(|x| c.telemetry.traces_endpoint = Some(x))),
    ("telemetry.metrics.opentelemetry.otlp_endpoint", |c, v| v.endpoint().map(|x| c.telemetry.metrics_endpoint = Some(x))),
    ("telemetry.metrics.opentelemetry.push_interval", |c, v| v.interval().map(|x| c.telemetry.push_interval = Some(x))),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|&(name, _)| name)
}

/// Every section that holds a key, at any depth, with repeats.
pub(super) fn sections() -> impl Iterator<Item = &'static str> {
    names().flat_map(sections_of)
}

/// The sections around a key, outermost first.
pub(super) fn sections_of(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('.').map(|(dot, _)| &name[..dot])
}
