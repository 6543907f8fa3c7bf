use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use bytesize::GIB;

use super::*;

/// Loads `text` from a file, which errors then call `ragfs.toml`.
fn load(text: impl AsRef<[u8]>, env: &[(&str, &str)]) -> Result<Config, String> {
    load_then(text, env, Ok)
}

fn load_then(
    text: impl AsRef<[u8]>,
    env: &[(&str, &str)],
    then: impl Fn(Config) -> Result<Config, ConfigError>,
) -> Result<Config, String> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("ragfs.toml");
    std::fs::write(&path, text).unwrap();
    let env = env.iter().map(|(name, value)| (name.into(), value.into()));
    let loaded = Config::load(Some(&path), env).and_then(then);
    loaded.map_err(|error| {
        let error = error.to_string();
        assert!(!error.contains(['\n', '\r']), "{error}");
        error.replace(path.to_str().unwrap(), "ragfs.toml")
    })
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, env: &[(&str, &str)], start: &str, part: &str) {
    let error = load(text, env).unwrap_err();
    assert!(error.starts_with(start) && error.contains(part), "{error}");
}

const EVERY_KEY: &str = r#"
[server]
dir = "node"
listen_data_addr = "0.0.0.0:1"
listen_ctrl_addr = "[::1]:2"
listen_files_addr = "127.0.0.5:5"
listen_resp_addr = "127.0.0.6:6"
token_env = "MY_TOKEN"
advertise_data_addr = "127.0.0.3:3"
advertise_ctrl_addr = "127.0.0.4:4"
initial_peers = []
cluster_id = "007"
threads = 1024
[server.request_limits]
max_body_bytes = "1 KiB"
max_inflight_body_bytes = 2048
max_concurrent_requests = 5
max_connections = 6
body_timeout_ms = 7
[storage]
engine = "cache2"
data_dir = "123"
disk_capacity = 1_000_000
memory_capacity = "1 GiB"
[storage.cache2]
region_size = 0x10_0000
append_shards = 8
l1_capacity = 0
[storage.foyer.disk_throttle]
read_iops = 1
write_iops = 2
read_throughput = 3
write_throughput = 4
iops_counter = { mode = "per_io_size", size = 4096 }
[telemetry.logs]
stderr.filter = "WARN,ragfs=debug"
file = { filter = "INFO", dir = "logs", max_files = 64 }
opentelemetry = { filter = "INFO", otlp_endpoint = "http://127.0.0.1:4317" }
[telemetry.traces]
capture_log_filter = "INFO"
opentelemetry.otlp_endpoint = "http://127.0.0.1:4317"
[telemetry.metrics.opentelemetry]
otlp_endpoint = "http://127.0.0.1:4317"
push_interval = "30s"
"#;

fn assert_every_key(config: &Config) {
    let server = Server {
        dir: "node".into(),
        listen_data_addr: "0.0.0.0:1".parse().unwrap(),
        listen_ctrl_addr: "[::1]:2".parse().unwrap(),
        listen_files_addr: "127.0.0.5:5".parse().unwrap(),
        listen_resp_addr: Some("127.0.0.6:6".parse().unwrap()),
        token_env: Some("MY_TOKEN".into()),
        advertise_data_addr: "127.0.0.3:3".parse().ok(),
        advertise_ctrl_addr: "127.0.0.4:4".parse().ok(),
        initial_peers: Vec::new(),
        cluster_id: "007".into(),
        threads: NonZeroUsize::new(1024),
        request_limits: RequestLimits {
            max_body_bytes: 1024,
            max_inflight_body_bytes: 2048,
            max_concurrent_requests: 5,
            max_connections: 6,
            body_timeout_ms: 7,
        },
    };
    assert_eq!(config.server, server);
    assert_eq!(config.data_dir(), Path::new("123"));
    assert_eq!(config.storage.disk_capacity, 1_000_000);
    assert_eq!(config.storage.memory_capacity, Some(GIB));
    assert_eq!(config.storage.cache2.region_size, MIB);
    assert_eq!(config.storage.cache2.append_shards, 8);
    assert_eq!(config.storage.cache2.l1_capacity, Some(0));
    let throttle = config.storage.disk_throttle.unwrap();
    let DiskThrottle { read_iops, write_iops, read_throughput, write_throughput, .. } = throttle;
    assert_eq!([read_iops, write_iops, read_throughput, write_throughput], [1, 2, 3, 4].map(Some));
    assert_eq!(throttle.io_size(), Some(4096));
    let (info, endpoint) = (Some("INFO".to_owned()), "http://127.0.0.1:4317".parse().ok());
    let telemetry = Telemetry {
        stderr_filter: Some("WARN,ragfs=debug".into()),
        file_filter: info.clone(),
        file_dir: Some("logs".into()),
        max_files: Some(64),
        logs_filter: info.clone(),
        logs_endpoint: endpoint.clone(),
        capture_log_filter: info,
        traces_endpoint: endpoint.clone(),
        metrics_endpoint: endpoint,
        push_interval: Some(std::time::Duration::from_secs(30)),
    };
    assert_eq!(config.telemetry, telemetry);
    assert!(current_keys().all(|key| config.origins.contains_key(key)));
}

fn current_keys() -> impl Iterator<Item = &'static str> {
    keys::names().filter(|key| !key.starts_with("storage.disk_throttle."))
}

#[test]
fn defaults() {
    let empty_sections = load("[server]\n[storage]\n[telemetry]", &[]).unwrap();
    for config in [Config::load(None, []).unwrap(), empty_sections] {
        let (server, storage) = (&config.server, &config.storage);
        assert_eq!(server.listen_data_addr.to_string(), "127.0.0.1:7654");
        assert_eq!(server.listen_ctrl_addr.to_string(), "127.0.0.1:7655");
        assert_eq!(server.cluster_id, "percas-cluster");
        assert_eq!(server.threads, None);
        assert_eq!(server.request_limits.max_body_bytes, 16_777_216);
        assert_eq!(server.request_limits.max_inflight_body_bytes, 67_108_864);
        assert_eq!(server.request_limits.max_concurrent_requests, 1024);
        assert_eq!(server.request_limits.max_connections, 8192);
        assert_eq!(server.request_limits.body_timeout_ms, 10_000);
        assert_eq!(config.data_dir(), Path::new(".ragfs/data"));
        assert_eq!(storage.disk_capacity, 536_870_912);
        assert_eq!(storage.memory_capacity, None);
        assert_eq!(storage.cache2.region_size, 33_554_432);
        assert_eq!(storage.cache2.append_shards, 4);
        assert_eq!(storage.cache2.l1_capacity, None);
        assert_eq!((storage.engine, storage.disk_throttle), (EngineName::Cache2, None));
        assert_eq!(config.telemetry, Telemetry::default());
    }
}

#[test]
fn data_dir_follows_server_dir() {
    let config = load("server.dir = 'node'", &[]).unwrap();
    assert_eq!(config.data_dir(), Path::new("node/data"));
}

#[test]
fn the_file_sets_every_key() {
    assert_every_key(&load(EVERY_KEY, &[]).unwrap());
}

#[test]
fn bom_crlf_and_spacing_change_nothing() {
    let odd = |text: &str| {
        let text = text.trim().replace('\n', " \r\n\t").replace(" = ", "\t=  ");
        format!("\u{feff}{text}")
    };
    assert_every_key(&load(odd(EVERY_KEY), &[]).unwrap());
    let bad = "[server]\n\nthreads = 0";
    assert_eq!(load(odd(bad), &[]).unwrap_err(), load(bad, &[]).unwrap_err());
}

#[test]
fn every_key_has_its_own_variable_under_both_prefixes() {
    let suffixes = keys::names().map(|key| key.replace('.', "_").to_uppercase());
    let suffixes = BTreeSet::from_iter(suffixes);
    assert_eq!(suffixes.len(), keys::KEYS.len());
    for prefix in ["PERCAS_CONFIG_", "RAGFS_CONFIG_"] {
        for suffix in &suffixes {
            let name = format!("{prefix}{suffix}");
            // Whether or not the key takes this value, the name must be known.
            if let Err(error) = load("", &[(&name, "1")]) {
                assert!(error.starts_with(&format!("environment variable {name}: ")));
                assert!(!error.contains("unknown"), "{error}");
            }
        }
    }
}

#[test]
fn ragfs_variables_beat_percas_variables_which_beat_the_file() {
    let file = "server = { threads = 1, cluster_id = 'file', dir = 'file' }";
    let mut env = [
        ("RAGFS_CONFIG_SERVER_THREADS", "3"),
        ("PERCAS_CONFIG_SERVER_THREADS", "2"),
        ("PERCAS_CONFIG_SERVER_CLUSTER_ID", "007"),
        ("RAGFS_CONFIG_STORAGE_CACHE2_L1_CAPACITY", "2 MiB"),
    ];
    for _ in 0..2 {
        let config = load(file, &env).unwrap();
        assert_eq!(config.server.threads, NonZeroUsize::new(3));
        assert_eq!(config.server.cluster_id, "007");
        assert_eq!(config.server.dir, Path::new("file"));
        assert_eq!(config.storage.cache2.l1_capacity, Some(2 * MIB));
        env.reverse();
    }
}

#[test]
fn variables_replace_refused_values() {
    let file = "storage.engine = 'rocks'\nserver.initial_peers = ['http://127.0.0.1:1']";
    for no_peers in ["", "[]"] {
        let env = [
            ("RAGFS_CONFIG_STORAGE_ENGINE", "cache2"),
            ("RAGFS_CONFIG_SERVER_INITIAL_PEERS", no_peers),
        ];
        assert!(load(file, &env).unwrap().server.initial_peers.is_empty());
    }
}

#[test]
fn only_our_variables_need_to_be_utf8() {
    let bad = || OsString::from_vec(vec![0xff]);
    let others = [(bad(), bad()), ("PERCAS_HOME".into(), bad())];
    assert_eq!(Config::load(None, others).unwrap().server, Server::default());
    let error = Config::load(None, [("RAGFS_CONFIG_SERVER_DIR".into(), bad())]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "environment variable RAGFS_CONFIG_SERVER_DIR: the value is not UTF-8"
    );
}

#[test]
fn bad_variables_are_named() {
    for (suffix, value, part) in [
        ("SERVER_THREDS", "1", "mean PERCAS_CONFIG_SERVER_THREADS?"),
        ("server_dir", "a", "mean PERCAS_CONFIG_SERVER_DIR?"),
        ("THREADS", "1", "mean PERCAS_CONFIG_SERVER_THREADS?"),
        ("SERVER_MAX_BODY_BYTES", "1", "LIMITS_MAX_BODY_BYTES?"),
        ("STORAGE_REGION_SIZE", "1", "CACHE2_REGION_SIZE?"),
        ("SERVER_THREADS", "x", r#"such as 4, found "x""#),
        ("SERVER_INITIAL_PEERS", "http://127.0.0.1:1, node", "a list of URLs"),
        ("STORAGE_DISK_THROTTLE_READ_IOPS", "1", "has no throttle"),
    ] {
        let name = format!("PERCAS_CONFIG_{suffix}");
        let start = format!("environment variable {name}: ");
        assert_refused("", &[(&name, value)], &start, part);
    }
}

#[test]
fn sizes() {
    let size = |text| load(format!("storage.disk_capacity = {text}"), &[]);
    for (text, bytes) in [
        ("0", 0),
        ("'4096'", 4096),
        ("'7B'", 7),
        ("'1 KB'", 1000),
        ("'1k'", 1000),
        ("'1 KiB'", 1024),
        ("' 2   mi '", 2 << 20),
        ("'1.5 GIB'", 3 << 29),
        ("'2.01 kb'", 2010),
        ("'15 EiB'", 15 << 60),
    ] {
        assert_eq!(size(text).unwrap().storage.disk_capacity, bytes, "{text}");
    }
    for text in [
        "-1",
        "'-1 MiB'",
        "1.5",
        "'1.5'",
        "''",
        "'MiB'",
        "'1 MiBs'",
        "'1 000'",
        "'16 EiB'",
        "'18446744073709551616'",
        "18446744073709551616",
        "true",
    ] {
        let expected = r#"expected a size such as "512 MiB" or 536870912"#;
        let error = format!("ragfs.toml:1: storage.disk_capacity: {expected}, found {text}");
        assert_eq!(size(text).unwrap_err(), error);
    }
}

#[test]
fn unknown_names_get_the_nearest_known_one() {
    for (text, advice) in [
        ("[storage]\ndisk_capcity = 1", "disk_capacity in [storage]?"),
        ("[storage]\ncapacity = 1", "disk_capacity in [storage]?"),
        ("[storage]\nDATA_DIR = 1", "data_dir in [storage]?"),
        ("[server]\ndata_dir = 1", "data_dir in [storage]?"),
        ("[storage]\nl1-capacity = 1", "in [storage.cache2]?"),
        ("\nthreads = 1", "threads in [server]?"),
        ("\n[Server]", "section [Server]; did you mean [server]?"),
        ("\n[cache2]", "did you mean [storage.cache2]?"),
        ("\n'server.dir' = 'a'", "without quotes"),
        ("[server]\n\"d\\nir\" = 1", "dir in [server]?"),
    ] {
        assert_refused(text, &[], "ragfs.toml:2: unknown ", advice);
    }
}

#[test]
fn bad_values_say_what_is_expected() {
    for (key, value, part) in [
        ("server.dir", "''", "a path such as"),
        ("server.listen_data_addr", "'localhost:1'", "no host names"),
        ("server.listen_data_addr", "'127.0.0.1:7655'", "one port"),
        ("server.token_env", "'$TOKEN'", "the name of an environment variable"),
        ("server.cluster_id", "7", "a string such as"),
        ("server.threads", "0", "from 1 to 1024"),
        ("server.threads", "1025", "from 1 to 1024"),
        ("server.threads", "[\n1]", "from 1 to 1024"),
        ("server.initial_peers", "[1]", "a list of URLs"),
        ("server.initial_peers", "['https://127.0.0.1:1']", "a list of URLs"),
        ("server.request_limits.max_body_bytes", "0", "above 0"),
        ("server.request_limits.max_body_bytes", "'1G'", "is under"),
        ("server.request_limits.max_inflight_body_bytes", "1", "is under"),
        ("server.request_limits.max_concurrent_requests", "0", "above 0"),
        ("server.request_limits.max_connections", "-1", "above 0"),
        ("server.request_limits.body_timeout_ms", "0", "above 0"),
        #[cfg(not(feature = "foyer"))]
        ("storage.engine", "'foyer'", "--features foyer"),
        ("storage.engine", "'rocks'", r#"expected "cache2""#),
        ("storage.cache2.append_shards", "0", "above 0"),
        ("storage.foyer.disk_throttle.read_iops", "0", "above 0"),
        ("storage.foyer.disk_throttle.iops_counter.mode", "'x'", "per_io"),
        ("storage.disk_throttle", "{}", "has no throttle"),
        ("storage.foyer.disk_throttle", "{ read_iops = 1 }", "iops_counter is missing"),
        ("storage.foyer.disk_throttle", "{ iops_counter.mode = 'per_io_size' }", "needs a size"),
        ("telemetry.logs.file", "{}", "dir is missing"),
        ("telemetry.logs.file.filter", "'a=loud'", "RUST_LOG"),
        ("telemetry.traces.opentelemetry", "{}", "otlp_endpoint is missing"),
        ("telemetry.logs.opentelemetry.otlp_endpoint", "'127.0.0.1:1'", "a URL such as"),
        ("telemetry.logs.opentelemetry.otlp_endpoint", "'http://127.0.0.1:99999'", "a URL such as"),
        ("telemetry.logs.opentelemetry.otlp_endpoint", "'https://127.0.0.1:1'", "no TLS"),
        ("telemetry.logs.opentelemetry.otlp_endpoint", "'http://a:b@127.0.0.1:1'", "login"),
        ("telemetry.logs.stderr.filter", "'a=loud'", "RUST_LOG"),
        ("telemetry.metrics.opentelemetry.push_interval", "'x'", "30s"),
    ] {
        let start = format!("ragfs.toml:2: {key}: ");
        assert_refused(format!("\n{key} = {value}"), &[], &start, part);
    }
}

#[test]
fn values_at_the_edge_are_accepted() {
    let text = "
        server.listen_data_addr = '127.0.0.1:0'
        server.listen_ctrl_addr = '127.0.0.1:0'
        server.request_limits.max_body_bytes = '64 MiB'
        telemetry.metrics.opentelemetry.otlp_endpoint = ' HTTP://[::1]:1/ '
        telemetry.metrics.opentelemetry.push_interval = 'PT30S'";
    let server = load(text, &[]).unwrap().server;
    assert_eq!(server.listen_ctrl_addr.port(), 0);
    assert_eq!(server.request_limits.max_body_bytes, 64 << 20);
}

#[cfg(feature = "foyer")]
#[test]
fn the_older_throttle_is_an_alias_under_foyer() {
    let current = EVERY_KEY.replace(r#""cache2""#, r#""foyer""#);
    let older = current.replace("storage.foyer.disk_throttle", "storage.disk_throttle");
    assert_eq!(load(&older, &[]).unwrap().storage, load(&current, &[]).unwrap().storage);
    let variable = "PERCAS_CONFIG_STORAGE_DISK_THROTTLE_READ_IOPS";
    let throttle = load(&older, &[(variable, "9")]).unwrap().storage.disk_throttle.unwrap();
    assert_eq!((throttle.read_iops, throttle.write_iops), (Some(9), Some(2)));
    let start = format!("environment variable {variable}: ");
    assert_refused(&current, &[(variable, "9")], &start, "is set too");
}

#[test]
fn broken_files_name_the_line() {
    for (text, part) in [
        (&b"[storage]\ndisk_capacity = 1 GiB"[..], "invalid TOML"),
        (b"[server]\n[server]", "duplicate key"),
        (b"\n[[server]]", "start it with [server]"),
        (b"\n# caf\xe9", "save it as UTF-8"),
    ] {
        assert_refused(text, &[], "ragfs.toml:2: ", part);
    }
}

#[test]
fn unreadable_files_name_the_cause() {
    let dir = tempfile::tempdir().unwrap();
    let missing = dir.path().join("missing.toml");
    for (path, cause) in [(&*missing, "No such file"), (dir.path(), "Is a directory")] {
        let error = Config::load(Some(path), []).unwrap_err().to_string();
        let start = format!("{}: cannot read the config file: {cause}", path.display());
        assert!(error.starts_with(&start), "{error}");
    }
}

#[test]
fn huge_input_gives_a_short_error() {
    let limit = MIB as usize;
    assert!(load("#".repeat(limit), &[]).is_ok());
    assert_refused("#".repeat(limit + 1), &[], "ragfs.toml: ", "over 1 MiB");
    let long = "é".repeat(100_000);
    for text in [
        format!("'{long}' = 1"),
        format!("server.threads = '{long}'"),
        format!("a = {}", "[".repeat(100_000)),
    ] {
        assert!(load(text, &[]).unwrap_err().len() < 400);
    }
}

#[test]
fn later_errors_say_where_the_key_was_set() {
    let error = |text: &str, env: &[(&str, &str)]| {
        let refuse = |config: Config| Err(config.error("storage.disk_capacity", "too small"));
        load_then(text, env, refuse).unwrap_err()
    };
    let text = "[storage]\ndisk_capacity = 1";
    assert_eq!(error(text, &[]), "ragfs.toml:2: storage.disk_capacity: too small");
    assert_eq!(
        error(text, &[("RAGFS_CONFIG_STORAGE_DISK_CAPACITY", "2")]),
        "environment variable RAGFS_CONFIG_STORAGE_DISK_CAPACITY: storage.disk_capacity: too small"
    );
    assert_eq!(error("", &[]), "storage.disk_capacity (left at its default): too small");
}

#[test]
fn the_docs_list_every_key() {
    let docs = include_str!("../../../docs/configuration.md");
    for key in current_keys() {
        assert!(docs.contains(&format!("`{key}`")), "{key}");
    }
}
