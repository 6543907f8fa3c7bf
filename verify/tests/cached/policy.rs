//! What is cached, what is checked, and what is counted.

use std::time::Duration;

use futures_lite::future::block_on;
use ragfs_fs::{ByteRange, CacheOptions, CacheStatus, CachedFileSystem, FileSystem};
use ragfs_sim::files::TreeFs;
use ragfs_verify::harness::RedisServer;

use crate::{cache, fetch, memory, names, path, read, read_until_hit, redis, write};

#[test]
fn lock_control_transient_large_and_listed_files_and_ranges_pass_the_cache_by() {
    let backend = TreeFs::new("policy");
    let options = CacheOptions {
        bypass_prefixes: vec![path("/queue")],
        max_file_size_bytes: 4,
        ..Default::default()
    };
    let fs = CachedFileSystem::new(backend.clone(), memory(), options).unwrap();
    for (files, content, second_read) in [
        (
            &["/.path.ovlock", "/a.lock", "/d/a.lck", "/.exact.ovlock.1"][..],
            "x",
            CacheStatus::Bypass("lock-file"),
        ),
        (&["/enqueue", "/dequeue", "/d/peek", "/ack"], "x", CacheStatus::Bypass("control-file")),
        (
            &["/heartbeat", "/lease", "/cursor", "/offset", "/pid"],
            "x",
            CacheStatus::Bypass("transient-file"),
        ),
        (&["/queue/a", "/queue/b/c"], "x", CacheStatus::Bypass("prefix")),
        (&["/five"], "12345", CacheStatus::Bypass("too-large")),
        (&["/four", "/queued/a", "/d/queue", "/stack", "/a.lock.md"], "1234", CacheStatus::Hit),
    ] {
        for file in files {
            write(&fs, file, content);
            read(&fs, file);
            assert_eq!(fetch(&fs, file), Some((content.into(), second_read)), "{file}");
        }
    }
    let range = block_on(fs.open(&path("/four"), ByteRange::Last(2))).unwrap();
    assert_eq!(
        (range.cache, block_on(range.body.collect()).unwrap()),
        (CacheStatus::Bypass("range"), "34".into())
    );

    // Not even a cached listing answers for them.
    assert!(names(&fs, "/").contains(&"queue".into()) && names(&fs, "/queue").len() == 2);
    ["/new.lock", "/queue/new"].into_iter().for_each(|file| write(&*backend, file, "x"));
    assert!(block_on(fs.exists(&path("/new.lock"))).unwrap() && names(&fs, "/queue").len() == 3);
}

#[test]
fn summaries_outlast_other_files_under_pressure() {
    let fs = cache(
        &TreeFs::new("pressure"),
        std::sync::Arc::new(ragfs_providers::MemoryProvider::new(1 << 20).unwrap()),
    );
    let files = ["/d/.abstract.md", "/d/.overview.md", "/d/plain.md"];
    for file in files.into_iter().map(String::from).chain((0..20).map(|n| format!("/{n}"))) {
        write(&fs, &file, &"x".repeat(if file.starts_with("/d") { 1_000 } else { 100_000 }));
        read(&fs, &file);
    }
    (0..200).for_each(|n| {
        write(&fs, &format!("/small/{n}"), &"x".repeat(1_000));
        read(&fs, &format!("/small/{n}"));
    });
    assert_eq!(
        files.map(|file| fetch(&fs, file).unwrap().1),
        [CacheStatus::Hit, CacheStatus::Hit, CacheStatus::Miss]
    );
}

#[test]
fn a_trusted_listing_answers_stat_exists_and_not_found() {
    let backend = TreeFs::new("listed");
    let fs = cache(&backend, memory());
    write(&fs, "/d/f", "content");
    names(&fs, "/d");
    let bare = block_on(backend.stat(&path("/d/f")));
    backend.take_reads();
    assert_eq!(block_on(fs.stat(&path("/d/f"))), bare);
    assert_eq!(
        ["/d/f", "/d/g", "/d/g/h"].map(|at| block_on(fs.exists(&path(at))).unwrap()),
        [true, false, false]
    );
    assert_eq!((read(&fs, "/d/g"), backend.take_reads()), (None, [0; 3]));
    write(&fs, "/d/g", "new");
    assert_eq!(read(&fs, "/d/g").unwrap(), "new");
}

#[test]
fn a_write_leaves_other_files_trusted() {
    let backend = TreeFs::new("neighbours");
    let fs = cache(&backend, memory());
    write(&fs, "/d/f", "kept");
    read_until_hit(&fs, "/d/f", "kept");
    write(&fs, "/d/g", "other");
    block_on(fs.mkdir(&path("/d"))).unwrap_err();
    backend.take_reads();
    assert_eq!(
        (fetch(&fs, "/d/f"), backend.take_reads()),
        (Some(("kept".into(), CacheStatus::Hit)), [0; 3])
    );
}

#[test]
fn a_change_behind_the_caches_back_shows_after_revalidate_after() {
    for seconds in [0, 1] {
        let backend = TreeFs::new("revalidated");
        let options =
            CacheOptions { revalidate_after: Duration::from_secs(seconds), ..Default::default() };
        let fs = CachedFileSystem::new(backend.clone(), memory(), options).unwrap();
        for file in ["/same", "/edited"] {
            write(&fs, file, "old");
            read(&fs, file);
        }
        names(&fs, "/");
        write(&*backend, "/edited", "new");
        write(&*backend, "/added", "new");
        std::thread::sleep(Duration::from_secs(seconds));
        backend.take_reads();
        assert_eq!(
            (fetch(&fs, "/same"), backend.take_reads()),
            (Some(("old".into(), CacheStatus::Hit)), [0, 0, 1])
        );
        assert_eq!(fetch(&fs, "/edited"), Some(("new".into(), CacheStatus::Stale)));
        assert_eq!((read(&fs, "/added").unwrap(), names(&fs, "/").len()), ("new".into(), 3));
    }
}

#[test]
fn the_metrics_count_what_happened() {
    let fs = cache(&TreeFs::new("counted"), memory());
    ["/f", "/pid"].into_iter().for_each(|file| write(&fs, file, "12345"));
    ["/f", "/f", "/f", "/pid"].into_iter().for_each(|file| _ = read(&fs, file));
    let metrics = fs.metrics();
    let counted: Vec<_> = metrics
        .counters()
        .filter(|counter| counter.2 > 0)
        .map(|(name, _, value)| (name, value))
        .collect();
    let expected = [
        ("hits", 2),
        ("misses", 1),
        ("bypasses", 1),
        ("inflight_leaders", 1),
        ("backend_fallback_bytes", 10),
    ];
    assert_eq!(counted, expected);
    let calls: Vec<_> =
        metrics.latencies().map(|(name, latency)| (name, latency.count())).collect();
    assert_eq!(calls, [("get", 3), ("put", 1), ("delete", 2)]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_redis_hit_is_one_command_and_costs_little_room() {
    let (server, backend) = (RedisServer::start(), TreeFs::new("lean"));
    let (fs, content) = (cache(&backend, redis(&server)), "x".repeat(65_536));
    let stored = || -> usize {
        let keys = server.command(&["KEYS", "ragfs-cache:ragfs:v1:openviking:*"]);
        keys.lines()
            .map(|key| {
                key.len() + server.command(&["STRLEN", key]).trim().parse::<usize>().unwrap()
            })
            .sum()
    };
    ["/a/b/first", "/a/b/f"].into_iter().for_each(|file| write(&*backend, file, &content));
    read_until_hit(&fs, "/a/b/first", &content);
    let before = stored();
    read_until_hit(&fs, "/a/b/f", &content);
    assert!((1..=300).contains(&(stored() - before - "/a/b/f".len() - content.len())));

    server.command(&["CONFIG", "RESETSTAT"]);
    assert_eq!(fetch(&fs, "/a/b/f").unwrap().1, CacheStatus::Hit);
    let stats = server.command(&["INFO", "commandstats"]);
    assert!(
        stats.contains("cmdstat_mget:calls=1,")
            && !stats.contains("cmdstat_get")
            && !stats.contains("cmdstat_set")
    );
}

#[test]
fn a_listing_that_a_read_contradicts_is_dropped() {
    let backend = TreeFs::new("contradicted");
    let fs = cache(&backend, memory());
    write(&fs, "/d/f", "x");
    names(&fs, "/d");
    write(&*backend, "/d/f", "longer");
    assert_eq!(read(&fs, "/d/f").unwrap(), "longer");
    assert_eq!(block_on(fs.stat(&path("/d/f"))).unwrap().size, 6);
}
