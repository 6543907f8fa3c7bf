//! Closes, crashes and restarts.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use ragfs_verify::harness::{Process, RedisServer, eventually, plug_in, scratch_dir};
use rustix::process::{Signal, getpid, kill_process};
use serde_json::Value;

use crate::host::{BUILT_PLUG_IN, Plugin};
use crate::{memory, redis, store};

const CHILD_PARAMS: &str = "RAGFS_TEST_CHILD_PARAMS";

/// Runs this test again in a process of its own, where [`child_params`] gives `params`.
fn run_child(params: &Value) -> ExitStatus {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([
        "--exact",
        thread::current().name().unwrap(),
        "--include-ignored",
        "--nocapture",
    ]);
    command.env(CHILD_PARAMS, params.to_string()).env(BUILT_PLUG_IN, plug_in());
    Process::spawn(command.stdout(Stdio::null())).wait()
}

fn child_params() -> Option<Value> {
    Some(serde_json::from_str(&env::var(CHILD_PARAMS).ok()?).unwrap())
}

/// The child is killed between OpenViking's write to its backend and the invalidation.
fn die_if_child() {
    if let Some(params) = child_params() {
        let plugin = Plugin::start(&params);
        assert_eq!(plugin.get("inherited").unwrap(), b"1");
        plugin.set("own", "1");
        // Time for a store to have it on disk.
        thread::sleep(Duration::from_secs(1));
        kill_process(getpid(), Signal::KILL).unwrap();
    }
}

fn is_warm_after_a_close_and_cold_after_a_kill(params: &Value) {
    let plugin = Plugin::start(params);
    plugin.set("inherited", "1");
    plugin.set("deleted", "1");
    plugin.del(&["deleted"]);
    drop(plugin);
    for _ in 0..2 {
        let found = Plugin::start(params).mget(&["inherited", "deleted"]).unwrap();
        assert_eq!(found, [Some("1".into()), None]);
    }
    assert_eq!(run_child(params).signal(), Some(9));
    for _ in 0..2 {
        assert_eq!(Plugin::start(params).mget(&["inherited", "own"]).unwrap(), [None, None]);
    }
}

#[test]
fn store_is_warm_after_a_close_and_cold_after_a_kill() {
    die_if_child();
    is_warm_after_a_close_and_cold_after_a_kill(&store(scratch_dir().path()));
}

#[test]
#[ignore = "needs redis-server"]
fn redis_is_warm_after_a_close_and_cold_after_a_kill() {
    die_if_child();
    let (server, dir) = (RedisServer::start(), scratch_dir());
    is_warm_after_a_close_and_cold_after_a_kill(&redis(&server, dir.path()));
}

#[test]
fn a_damaged_ledger_costs_only_misses() {
    let dir = scratch_dir();
    let (params, file) = (store(dir.path()), dir.path().join("openviking.ledger"));
    for at in [0, 12, 20, 30] {
        Plugin::start(&params).set("key", at.to_string());
        let mut bytes = fs::read(&file).unwrap();
        bytes[at] ^= 0x81;
        fs::write(&file, bytes).unwrap();
        let found = Plugin::start(&params).get("key");
        assert!(found.is_none_or(|value| value == at.to_string().as_bytes()));
        fs::remove_file(&file).unwrap();
        assert_eq!(Plugin::start(&params).get("key"), None);
    }
}

#[test]
fn a_second_user_of_the_directory_is_refused() {
    for params in [memory, store] {
        let dir = scratch_dir();
        let first = Plugin::start(&params(dir.path()));
        first.set("key", "1");
        let (_, message) = Plugin::create(&params(dir.path())).err().unwrap();
        assert!(message.starts_with("another OpenViking process is using"), "{message}");
        assert_eq!(first.get("key").unwrap(), b"1");
    }
}

/// Whether this is the child, which has checked that.
fn child_leaves_no_thread() -> bool {
    let Some(params) = child_params() else { return false };
    let threads = || -> Vec<_> {
        let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
        tasks.filter_map(|task| fs::read_to_string(task.path().join("comm")).ok()).collect()
    };
    let before = threads();
    Plugin::start(&params).set("key", "1");
    let plugin = Plugin::start(&params);
    assert_eq!(plugin.get("key").unwrap(), b"1");
    drop(plugin);
    // The global pool's threads would end too, but by themselves and later.
    assert!(!threads().iter().any(|name| name.starts_with("blocking")));
    eventually("the kernel has reaped the threads", || threads() == before);
    true
}

#[test]
fn closing_a_store_leaves_no_thread() {
    assert!(child_leaves_no_thread() || run_child(&store(scratch_dir().path())).success());
}

#[test]
#[ignore = "needs redis-server"]
fn closing_redis_leaves_no_thread() {
    if !child_leaves_no_thread() {
        let (server, dir) = (RedisServer::start(), scratch_dir());
        assert!(run_child(&redis(&server, dir.path())).success());
    }
}
