//! A real Redis that stops, rolls back, changes values and has other users.

use ragfs_verify::harness::{RedisServer, eventually, scratch_dir};

use crate::calls::answers_rightly;
use crate::host::Plugin;
use crate::{redis, with};

const PREFIX: &str = "ragfs-cache:ov:openviking:";

fn fill(plugin: &Plugin) {
    ["kept", "changed", "deleted"].iter().for_each(|key| plugin.set(key, "old"));
}

fn change(plugin: &Plugin) {
    plugin.set("changed", "new");
    plugin.del(&["deleted"]);
}

fn assert_only_the_unchanged_is_served(plugin: &Plugin) {
    eventually("it is connected", || plugin.get("kept").is_some());
    let found = plugin.mget(&["kept", "changed", "deleted"]).unwrap();
    assert_eq!(found, [Some("old".into()), None, None]);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_answers_rightly_and_its_damage_is_a_miss() {
    let (server, dir) = (RedisServer::start(), scratch_dir());
    let plugin = Plugin::start(&redis(&server, dir.path()));
    answers_rightly(&plugin);
    fill(&plugin);
    plugin.set("other", "another's");
    let [changed, deleted, other] =
        ["changed", "deleted", "other"].map(|key| PREFIX.to_owned() + key);
    assert_eq!(server.command(&["SETRANGE", &changed, "1", "x"]), "3");
    assert_eq!(server.command(&["RENAME", &other, &deleted]), "OK");
    assert_only_the_unchanged_is_served(&plugin);
}

#[test]
#[ignore = "needs redis-server"]
fn a_rollback_brings_nothing_back_in_this_life_or_the_next() {
    let (mut server, dir) = (RedisServer::start(), scratch_dir());
    let params = redis(&server, dir.path());
    fill(&Plugin::start(&params));
    server.command(&["SAVE"]);
    let plugin = Plugin::start(&params);
    change(&plugin);
    server.restart();
    assert_only_the_unchanged_is_served(&plugin);
    drop(plugin);
    server.restart();
    assert_only_the_unchanged_is_served(&Plugin::start(&params));
}

#[test]
#[ignore = "needs redis-server"]
fn changes_count_though_redis_is_down_from_create_to_close() {
    let (mut server, dir) = (RedisServer::start(), scratch_dir());
    let params = redis(&server, dir.path());
    fill(&Plugin::start(&params));
    server.command(&["SAVE"]);
    server.kill();

    let plugin = Plugin::create(&params).unwrap();
    let (status, message) = plugin.ping().unwrap_err();
    assert!(status == 3 && message.starts_with("cannot use the redis provider"), "{message}");
    change(&plugin);
    assert_eq!(plugin.get("kept"), None);
    drop(plugin);
    server.restart();
    assert_only_the_unchanged_is_served(&Plugin::start(&params));
}

#[test]
#[ignore = "needs redis-server"]
fn a_frozen_redis_fails_no_call_and_its_late_write_is_not_served() {
    let (server, dir) = (RedisServer::start(), scratch_dir());
    let mut params = redis(&server, dir.path());
    params["redis"]["command_timeout_ms"] = 300.into();
    let plugin = Plugin::start(&params);
    eventually("it has a value", || (plugin.set("kept", "old"), plugin.get("kept")).1.is_some());
    server.pause();
    plugin.set("deleted", "late");
    plugin.del(&["deleted"]);
    assert_eq!(plugin.get("kept"), None);
    server.resume();
    assert_only_the_unchanged_is_served(&plugin);
}

#[test]
#[ignore = "needs redis-server"]
fn processes_on_two_machines_see_each_others_writes() {
    let (server, dirs) = (RedisServer::start(), [scratch_dir(), scratch_dir(), scratch_dir()]);
    let params = dirs.each_ref().map(|dir| redis(&server, dir.path()));
    let apart = Plugin::start(&with(params[2].clone(), "namespace", "apart"));
    apart.set("key", "its own");

    let pair = [Plugin::start(&params[0]), Plugin::start(&params[1])];
    for turn in 0..4 {
        let (writer, other) = (&pair[turn % 2], &pair[1 - turn % 2]);
        writer.del(&["key"]);
        assert_eq!(other.get("key"), None);
        writer.set("key", turn.to_string());
        assert_eq!(writer.get("key").unwrap(), turn.to_string().as_bytes());
    }
    // One that was closed learns of what happened meanwhile.
    let [first, second] = pair;
    drop(second);
    first.del(&["key"]);
    assert_eq!(Plugin::start(&params[1]).get("key"), None);
    assert_eq!(apart.get("key").unwrap(), b"its own");
}
