//! The ways in which other caches of files have served old content, or stalled.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use futures_lite::future::block_on;
use futures_util::future::join_all;
use ragfs_fs::{CacheOptions, CacheStatus, CachedFileSystem, ErrorKind, FileSystem};
use ragfs_sim::files::{TreeFs, hits_of_processes};
use ragfs_verify::harness::{RedisServer, eventually};

use crate::{cache, fetch, memory, names, path, read, read_until_hit, redis, write};

/// Caches two files and their listing.
fn stock(fs: &CachedFileSystem) {
    for file in ["/d/changed", "/d/deleted"] {
        write(fs, file, "old");
        read_until_hit(fs, file, "old");
    }
    assert_eq!(names(fs, "/d"), ["changed", "deleted"]);
}

fn change(fs: &CachedFileSystem) {
    write(fs, "/d/changed", "new");
    block_on(fs.remove(&path("/d/deleted"))).unwrap();
}

fn assert_changed(fs: &CachedFileSystem) {
    assert_eq!((read(fs, "/d/changed").as_deref(), read(fs, "/d/deleted")), (Some("new"), None));
    assert_eq!(names(fs, "/d"), ["changed"]);
    read_until_hit(fs, "/d/changed", "new");
    assert_eq!((read(fs, "/d/deleted"), names(fs, "/d").len()), (None, 1));
}

/// Runs `slow` on a thread, until it is held in the backend, and `meanwhile` before it is released.
fn while_held(backend: &TreeFs, slow: impl FnOnce() + Send, meanwhile: impl FnOnce()) {
    backend.hold_next();
    thread::scope(|scope| {
        scope.spawn(slow);
        while !backend.is_holding() {
            thread::yield_now();
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
        backend.release();
        outcome.unwrap();
    });
}

#[test]
#[ignore = "needs redis-server"]
fn writes_during_an_outage_hold_when_redis_returns_with_the_old_objects() {
    let (mut server, backend) = (RedisServer::start(), TreeFs::new("a"));
    let (first, bystander) = (cache(&backend, redis(&server)), cache(&backend, redis(&server)));
    stock(&first);
    read_until_hit(&bystander, "/d/changed", "old");
    server.command(&["SAVE"]);
    server.kill();
    change(&first);
    server.restart();
    assert_changed(&cache(&backend, redis(&server)));
    assert_changed(&first);
    // The writer goes on trying to announce its writes, so this one learns of them too.
    thread::sleep(Duration::from_secs(2));
    assert_changed(&bystander);
}

#[test]
#[ignore = "needs redis-server"]
fn more_writes_during_an_outage_than_can_be_remembered_still_reach_the_others() {
    let (mut server, backend) = (RedisServer::start(), TreeFs::new("many"));
    let (writer, reader) = (cache(&backend, redis(&server)), cache(&backend, redis(&server)));
    stock(&writer);
    read_until_hit(&reader, "/d/changed", "old");
    server.command(&["SAVE"]);
    server.kill();
    change(&writer);
    let others = Vec::from_iter((0..1_100).map(|n| path(&format!("/{n}"))));
    block_on(join_all(others.iter().map(|file| writer.remove(file))));
    server.restart();
    eventually("the reader hears of the write", || {
        fetch(&reader, "/d/changed") == Some(("new".into(), CacheStatus::Hit))
    });
}

#[test]
fn every_spelling_of_a_path_is_one_file() {
    let fs = cache(&TreeFs::new("b"), memory());
    for (version, alias) in ["a/b", "a//b", "a/./b", "/a/b/"].into_iter().enumerate() {
        write(&fs, alias, &version.to_string());
        read_until_hit(&fs, "a/b", &version.to_string());
    }
}

#[test]
fn a_slow_write_stalls_no_other_path() {
    let backend = TreeFs::new("c");
    let fs = cache(&backend, memory());
    stock(&fs);
    let slow = || block_on(fs.write(&path("/d/changed"), "new".into())).unwrap();
    while_held(&backend, slow, || {
        assert_eq!(fetch(&fs, "/d/deleted"), Some(("old".into(), CacheStatus::Hit)));
        write(&fs, "/d/third", "written meanwhile");
    });
}

#[test]
#[ignore = "needs redis-server"]
fn lost_tokens_bring_no_removed_tree_back_to_either_of_two_processes() {
    let (server, backend) = (RedisServer::start(), TreeFs::new("d"));
    let (writer, reader) = (cache(&backend, redis(&server)), cache(&backend, redis(&server)));
    stock(&writer);
    read_until_hit(&reader, "/d/deleted", "old");
    block_on(writer.remove_all(&path("/d"))).unwrap();
    let tokens = server.command(&["KEYS", "*:subtree:*"]);
    assert!(tokens.lines().count() > 3);
    tokens.lines().for_each(|token| _ = server.command(&["DEL", token]));
    for fs in [&reader, &writer, &reader, &cache(&backend, redis(&server))] {
        assert_eq!(read(fs, "/d/deleted"), None);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_provider_that_rolls_back_undoes_no_write() {
    let (mut server, backend) = (RedisServer::start(), TreeFs::new("d3"));
    let fs = cache(&backend, redis(&server));
    stock(&fs);
    server.command(&["SAVE"]);
    change(&fs);
    server.kill();
    server.restart();
    write(&fs, "/other", "x");
    read_until_hit(&fs, "/other", "x");
    assert_changed(&fs);
}

#[test]
#[ignore = "needs redis-server"]
fn a_miss_that_races_another_process_s_write_leaves_nothing_wrong() {
    let (server, backend) = (RedisServer::start(), TreeFs::new("e"));
    let (writer, reader) = (cache(&backend, redis(&server)), cache(&backend, redis(&server)));
    for file in (0..200).map(|n| format!("/{n}")) {
        write(&*backend, &file, "old");
        while_held(&backend, || _ = read(&reader, &file), || write(&writer, &file, "new"));
        assert_eq!([read(&reader, &file).unwrap(), read(&writer, &file).unwrap()], ["new"; 2]);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn two_backends_in_one_namespace_keep_their_own_files() {
    let server = RedisServer::start();
    let mounts = ["one", "two"].map(|name| (name, TreeFs::new(name)));
    mounts.iter().for_each(|(name, backend)| write(&**backend, "/same", name));
    let caches = mounts.each_ref().map(|(name, backend)| (name, cache(backend, redis(&server))));
    caches.iter().cycle().take(4).for_each(|(name, fs)| read_until_hit(fs, "/same", name));
}

#[test]
#[ignore = "needs redis-server"]
fn hits_resume_after_timeouts() {
    let (server, backend) = (RedisServer::start(), TreeFs::new("g"));
    let fs = cache(&backend, redis(&server));
    stock(&fs);
    server.pause();
    write(&fs, "/in-the-root", "x");
    change(&fs);
    (0..50).for_each(|_| assert_eq!(read(&fs, "/d/changed").unwrap(), "new"));
    assert!(fs.metrics().provider_calls_skipped > 40, "reads must not each wait for the timeout");
    server.resume();
    assert_changed(&fs);
    read_until_hit(&fs, "/in-the-root", "x");
}

#[test]
#[ignore = "needs redis-server"]
fn hits_begin_when_a_redis_that_was_down_at_the_start_comes_up() {
    let (mut server, backend) = (RedisServer::start(), TreeFs::new("late"));
    server.kill();
    let fs = cache(&backend, redis(&server));
    write(&fs, "/f", "x");
    assert_eq!(fetch(&fs, "/f"), Some(("x".into(), CacheStatus::Bypass("provider-unavailable"))));
    server.restart();
    read_until_hit(&fs, "/f", "x");
}

#[test]
fn a_file_that_grows_past_the_limit_is_not_served_in_its_old_size() {
    let fs = cache(&TreeFs::new("5"), memory());
    write(&fs, "/f", "ten bytes.");
    read_until_hit(&fs, "/f", "ten bytes.");
    let large = "x".repeat((1 << 20) + 1);
    write(&fs, "/f", &large);
    assert!(fetch(&fs, "/f") == Some((large, CacheStatus::Bypass("too-large"))));
}

#[test]
fn a_slow_read_never_replaces_a_newer_write() {
    for newer in [Some("v2"), None] {
        let backend = TreeFs::new("6");
        let fs = cache(&backend, memory());
        write(&fs, "/k", "v1");
        while_held(
            &backend,
            || assert_eq!(read(&fs, "/k").unwrap(), "v1"),
            || {
                match newer {
                    Some(content) => write(&fs, "/k", content),
                    None => block_on(fs.remove(&path("/k"))).unwrap(),
                }
                // It doesn't join the held read, or this would never return.
                assert_eq!(read(&fs, "/k").as_deref(), newer);
            },
        );
        (0..3).for_each(|_| assert_eq!(read(&fs, "/k").as_deref(), newer));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_writer_that_is_skipping_redis_still_tells_the_others() {
    let (server, backend) = (RedisServer::start(), TreeFs::new("blip"));
    let (writer, reader) = (cache(&backend, redis(&server)), cache(&backend, redis(&server)));
    stock(&writer);
    read_until_hit(&reader, "/d/changed", "old");
    server.pause();
    thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| read(&writer, "/d/changed"))));
    server.resume();
    write(&writer, "/d/changed", "new");
    assert_eq!(read(&reader, "/d/changed").unwrap(), "new");
}

#[test]
fn a_write_of_unknown_outcome_keeps_its_path_out_of_the_cache_for_a_while() {
    let backend = TreeFs::new("unsettled");
    let options = CacheOptions { settle_time: Duration::from_secs(1), ..Default::default() };
    let fs = CachedFileSystem::new(backend.clone(), memory(), options).unwrap();
    backend.fails_next.store(true, SeqCst);
    assert_eq!(
        block_on(fs.write(&path("/f"), "first".into())).unwrap_err().kind(),
        ErrorKind::Backend
    );
    assert_eq!(read(&fs, "/f").unwrap(), "first");
    // As an attempt of that write would, which landed late.
    write(&*backend, "/f", "late");
    assert_eq!(read(&fs, "/f").unwrap(), "late");

    thread::sleep(Duration::from_secs(1));
    read(&fs, "/f");
    backend.take_reads();
    assert_eq!((read(&fs, "/f").unwrap(), backend.take_reads()), ("late".into(), [0; 3]));
}

#[test]
#[ignore = "needs redis-server"]
fn two_processes_see_each_others_writes_through_one_redis() {
    let server = RedisServer::start();
    assert!(hits_of_processes(&[redis(&server), redis(&server)], 20) > 2_000);
}

#[test]
#[ignore = "needs redis-server"]
fn a_read_takes_no_answer_from_one_that_began_before_another_process_s_write() {
    let (server, backend) = (RedisServer::start(), TreeFs::new("joined"));
    let (writer, reader) = (cache(&backend, redis(&server)), cache(&backend, redis(&server)));
    write(&writer, "/f", "old");
    thread::scope(|scope| {
        let meanwhile = || {
            write(&writer, "/f", "new");
            scope.spawn(|| assert_eq!(read(&reader, "/f").unwrap(), "new"));
            eventually("the reads are merged", || reader.metrics().inflight_followers > 0);
        };
        while_held(&backend, || _ = read(&reader, "/f"), meanwhile);
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_token_that_is_lost_does_not_pass_for_one_that_was_never_set() {
    let (server, backend) = (RedisServer::start(), TreeFs::new("unset"));
    let (writer, reader) = (cache(&backend, redis(&server)), cache(&backend, redis(&server)));
    write(&*backend, "/d/f", "old");
    read_until_hit(&reader, "/d/f", "old");
    block_on(writer.remove_all(&path("/d"))).unwrap();
    let tokens = server.command(&["KEYS", "*:subtree:*"]);
    tokens.lines().for_each(|token| _ = server.command(&["DEL", token]));
    assert_eq!(read(&reader, "/d/f"), None);
}
