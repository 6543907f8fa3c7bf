//! Settings that are refused, all before anything connects.

use ragfs_providers::settings::Section;
use ragfs_providers::{ProviderConfig, RedisConfig};
use ragfs_verify::harness::NativeService;
use serde_json::{Value, from_value, json};

fn parse(settings: Value) -> RedisConfig {
    from_value(settings).unwrap()
}

fn native(name: &str, block: Value) -> ProviderConfig {
    ProviderConfig::read(name, &mut Section::top(from_value(block).unwrap())).unwrap()
}

#[test]
#[cfg(not(any(feature = "mooncake", feature = "yuanrong")))]
fn a_provider_that_is_not_compiled_in_names_its_feature() {
    for name in ["mooncake", "yuanrong"] {
        let (config, build) = (native(name, json!({})), "cargo build --release --features");
        let expected = format!("the {name} provider requires the `{name}` feature: {build} {name}");
        assert_eq!(config.check_available().unwrap_err().to_string(), expected);
        assert_eq!(config.open().err().unwrap().to_string(), expected);
    }
}

#[test]
fn native_settings_default_to_openvikings_and_are_checked() {
    for name in ["mooncake", "yuanrong"] {
        assert_eq!(native(name, NativeService::settings_of(name)), native(name, json!({})));
        native(name, json!({})).validate().unwrap();
    }
    for (name, key, value) in [
        ("mooncake", "local_hostname", json!("")),
        ("mooncake", "metadata_server", json!("redis://:hush@h")),
        ("mooncake", "master_server_addr", json!("hush")),
        ("mooncake", "protocol", json!("TCP")),
        ("mooncake", "device_name", json!("a\0")),
        ("mooncake", "global_segment_size", json!(512)),
        ("mooncake", "local_buffer_size", json!("3 MiB")),
        ("mooncake", "replica_num", json!(0)),
        ("mooncake", "sdk_concurrency", json!(u64::MAX)),
        ("mooncake", "operation_timeout_ms", json!(0)),
        ("yuanrong", "host", json!("hush:31501")),
        ("yuanrong", "port", json!(65_536)),
        ("yuanrong", "connect_timeout_ms", json!(499)),
        ("yuanrong", "request_timeout_ms", json!(u64::MAX)),
        ("yuanrong", "sdk_concurrency", json!(0)),
    ] {
        let config = native(name, json!({key: value}));
        let fault = config.validate().unwrap_err().to_string();
        assert!(fault.starts_with(&format!("the {name} setting `{key}` must be ")), "{fault}");
        assert!(!format!("{fault} {config:?}").contains("hush"));
    }
}

#[test]
fn the_defaults_are_openvikings() {
    let written = parse(json!({
        "mode": "standalone", "endpoints": ["redis://127.0.0.1:6379"], "username": "",
        "password_env": "", "pool_size": 32, "connect_timeout_ms": 1000, "command_timeout_ms": 20,
        "key_prefix": "ragfs-cache", "default_ttl_seconds": 3600, "read_from_replica": false,
    }));
    assert_eq!(written, parse(json!({})));
    written.validate().unwrap();
    parse(json!({"endpoints": ["rediss://[::1]/"]})).validate().unwrap();
}

#[test]
fn a_bad_setting_is_named() {
    for (key, settings) in [
        ("pool_size", json!({"pool_size": 0})),
        ("connect_timeout_ms", json!({"connect_timeout_ms": u64::MAX})),
        ("command_timeout_ms", json!({"command_timeout_ms": 0})),
        ("default_ttl_seconds", json!({"default_ttl_seconds": u64::MAX})),
        ("read_from_replica", json!({"read_from_replica": true})),
        ("db", json!({"mode": "cluster", "db": 1})),
        ("master_name", json!({"mode": "sentinel"})),
        ("master_name", json!({"master_name": "main"})),
        ("tls_ca_file", json!({"tls_ca_file": "ca.pem"})),
        ("tls_insecure_skip_verify", json!({"tls_insecure_skip_verify": true})),
        ("endpoints", json!({"endpoints": []})),
        ("endpoints", json!({"endpoints": ["localhost:6379"]})),
        ("endpoints", json!({"endpoints": ["redis://localhost:99999"]})),
        ("endpoints", json!({"endpoints": ["redis://localhost/2"]})),
        ("endpoints", json!({"endpoints": ["redis://localhost:1", "redis://localhost:2"]})),
        ("endpoints", json!({"mode": "cluster", "endpoints": ["redis://[::1]", "rediss://[::1]"]})),
    ] {
        let error = parse(settings).validate().unwrap_err().to_string();
        assert!(error.starts_with(&format!("the Redis setting `{key}` ")), "{error}");
    }
    let error = from_value::<RedisConfig>(json!({"pool_sise": 1})).unwrap_err().to_string();
    assert!(error.contains("pool_sise"), "{error}");
}

#[test]
fn a_missing_variable_or_certificate_stops_the_open() {
    let empty = tempfile::NamedTempFile::new().unwrap();
    for (key, value) in [
        ("password_env", json!("RAGFS_TEST_NEVER_SET")),
        ("tls_ca_file", json!(empty.path())),
        ("tls_ca_file", json!(empty.path().with_extension("missing"))),
    ] {
        let config = parse(json!({"endpoints": ["rediss://127.0.0.1:0"], key: value}));
        let error = ProviderConfig::Redis(config).open().err().unwrap().to_string();
        assert!(error.contains(key), "{error}");
    }
}

#[test]
fn no_password_is_shown() {
    let config = parse(json!({
        "endpoints": ["redis://:424242@localhost"], "password": "424242", "sentinel_password": "424242",
    }));
    let misread = from_value::<RedisConfig>(json!({"password": 424242})).unwrap_err();
    let shown = format!("{config:?} {} {misread}", config.validate().unwrap_err());
    assert!(!shown.contains("424242"), "{shown}");
}
