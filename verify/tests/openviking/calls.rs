//! Each call's answers and refusals.

use std::process::Command;
use std::thread;
use std::time::Duration;

use ragfs_verify::harness::{plug_in, scratch_dir, value};
use serde_json::json;

use crate::host::{LARGEST_BLOCK, Plugin, SetOptions};
use crate::{memory, store, with};

pub fn answers_rightly(plugin: &Plugin) {
    for len in [0, 1, 1000, 4 << 20] {
        let bytes = &value("v", len)[..len];
        plugin.set("key", bytes);
        assert!(plugin.get("key").unwrap() == bytes, "{len} bytes");
    }
    plugin.set("文 a/b\r\n", "1");
    plugin.set("", "");
    let found = plugin.mget(&["文 a/b\r\n", "absent", "", "文 a/b\r\n"]).unwrap();
    assert_eq!(found, [Some("1".into()), None, Some("".into()), Some("1".into())]);
    assert_eq!(plugin.mget(&[]).unwrap(), []);
    assert_eq!(plugin.del(&["key", "absent", "key", ""]), 2);
    assert_eq!(plugin.mget(&["key", ""]).unwrap(), [None, None]);
}

#[test]
fn memory_and_store_answer_rightly() {
    for params in [memory, store] {
        answers_rightly(&Plugin::start(&params(scratch_dir().path())));
    }
}

#[test]
fn threads_read_their_own_writes() {
    let dir = scratch_dir();
    let plugin = &Plugin::start(&store(dir.path()));
    thread::scope(|scope| {
        for key in ["a", "b", "c", "d"] {
            scope.spawn(move || {
                for round in 0..200 {
                    let bytes = value(&format!("{key}{round}"), 3000);
                    plugin.set(key, &bytes);
                    assert_eq!(plugin.get(key), Some(bytes));
                }
            });
        }
    });
}

#[test]
fn what_the_provider_or_the_host_has_no_room_for_is_a_miss() {
    let dir = scratch_dir();
    let plugin = Plugin::start(&store(dir.path()));
    plugin.set("key", "old");
    plugin.set("key", vec![0; 9 << 20]);
    assert_eq!(plugin.get("key"), None);

    plugin.set("small", "1");
    plugin.set("large", [0; 1000]);
    LARGEST_BLOCK.set(100);
    assert_eq!(plugin.mget(&["large", "small"]).unwrap(), [None, Some("1".into())]);
    assert_eq!(plugin.mget(&["small"; 10]), Err((11, "the host has no memory".into())));
    assert_eq!(plugin.mget(&vec![""; 100_001]).unwrap_err().0, 6);
}

#[test]
fn entries_expire_also_across_a_restart() {
    let dir = scratch_dir();
    let plugin = Plugin::start(&store(dir.path()));
    plugin.set("lasting", "1");
    plugin.set_with("brief", b"1", SetOptions(50, 0, 0)).unwrap();
    thread::sleep(Duration::from_millis(60));
    assert_eq!(plugin.mget(&["lasting", "brief"]).unwrap(), [Some("1".into()), None]);
    drop(plugin);

    let plugin = Plugin::start(&with(store(dir.path()), "ttl_seconds", 1));
    plugin.set("new", "1");
    thread::sleep(Duration::from_millis(1010));
    assert_eq!(plugin.mget(&["lasting", "new"]).unwrap(), [None, None]);
}

#[test]
fn a_set_that_is_refused_changes_nothing_and_makes_the_next_start_cold() {
    let dir = scratch_dir();
    let plugin = Plugin::start(&store(dir.path()));
    plugin.set("key", "old");
    let refusals = [(-1, 1, 0, 10), (-1, 2, 0, 10), (-1, 0, 1, 10), (-2, 0, 0, 6)];
    for (expiration, condition, keep_ttl, status) in refusals {
        let refused = plugin.set_with("key", b"new", SetOptions(expiration, condition, keep_ttl));
        assert_eq!(refused.unwrap_err().0, status);
    }
    assert_eq!(plugin.get("key").unwrap(), b"old");
    drop(plugin);
    assert_eq!(Plugin::start(&store(dir.path())).get("key"), None);
}

#[test]
fn bad_params_get_one_line_that_names_the_key() {
    let dir = scratch_dir();
    let good = || memory(dir.path());
    let redis = |block| with(with(good(), "provider", "redis"), "redis", block);
    for (params, fault) in [
        (json!([]), "expected a JSON object"),
        (json!({}), "provider: set one"),
        (json!({"provider": "Store"}), r#"provider: expected one of ["memory", "store""#),
        (json!({"provider": "store"}), "store.data_dir: set the directory"),
        (with(good(), "ttl_second", 1), "did you mean ttl_seconds?"),
        (with(good(), "ttl_seconds", -1), "ttl_seconds: expected a whole number"),
        (with(good(), "namespace", "../up"), "namespace: expected 1 to 64 letters"),
        (with(good(), "max_entries", 0), "max_entries: expected 1 or more"),
        (with(good(), "memory", json!({"memory_capacity": 1})), "cannot open the memory provider"),
        (with(good(), "state_dir", json!(dir.path().join("openviking.lock"))), "set state_dir"),
        (redis(json!({"db": "hunter2"})), "redis.db: expected a whole number"),
        (redis(json!({"endpoints": ["redis://:hunter2@127.0.0.1:1"]})), "endpoints"),
    ] {
        let (_, message) = Plugin::create(&params).err().expect(fault);
        assert!(message.contains(fault), "{message}");
        assert!(!message.contains("hunter2") && !message.contains('\n'), "{message}");
    }
}

#[test]
#[ignore = "needs nm"]
fn one_symbol_is_exported() {
    let listed = Command::new("nm").args(["-D", "--defined-only"]).arg(plug_in()).output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    let names: Vec<_> = listed.lines().filter_map(|line| line.rsplit(' ').next()).collect();
    assert_eq!(names, ["openviking_cache_provider_v1"]);
}
