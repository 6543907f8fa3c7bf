//! The foyer engine.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use ragfs_verify::harness::{Cluster, Server, Shell, Site};
use ragfs_verify::history::{History, Op, Session};

use crate::{SMALL, eventually};

for_both_shells!(
    it_serves_from_ram_and_disk_and_starts_cold,
    it_refuses_what_foyer_lacks,
    switching_engines_brings_no_old_value_back,
    no_read_is_older_than_an_acknowledged_write,
    the_throttle_limits_the_disk,
    a_range_that_comes_back_is_empty,
);

/// 16 MiB of RAM tier, and room for entries of 2 MiB.
const FOYER: &str = "storage.engine = 'foyer'
storage.disk_capacity = '128 MiB'
storage.memory_capacity = '32 MiB'
server.threads = 2
";
const VALUE_BYTES: usize = 128 << 10;

/// Puts twice what the RAM tier holds.
fn overfill(server: &Server) {
    let mut client = server.client();
    (0..=255).for_each(|key| client.put(&key.to_string(), vec![key; VALUE_BYTES]));
}

/// Which of those are there.
fn hits(server: &Server) -> usize {
    let mut client = server.client();
    let values = (0..=255).filter_map(|key: u8| Some((key, client.get(&key.to_string())?)));
    values.inspect(|(key, value)| assert!(*value == [*key; VALUE_BYTES])).count()
}

fn it_serves_from_ram_and_disk_and_starts_cold(shell: Shell) {
    let site = Site::new(shell, FOYER);
    let server = site.start();
    assert!(server.log().contains("the foyer engine starts cold"));
    let mut client = server.client();
    for value in ["first", "", "second"] {
        client.put("key", value);
        assert_eq!(client.get("key").unwrap(), value.as_bytes());
    }
    client.delete("key");
    assert_eq!(client.get("key"), None);
    assert_eq!(server.metric("ragfs_store_ram_hits_total"), 3);
    assert_eq!(server.metric("ragfs_store_misses_total"), 1);

    (0..3000).for_each(|key| client.put(&format!("small{key}"), key.to_string()));
    let found = (0..3000).filter(|key| client.get(&format!("small{key}")).is_some()).count();
    // Two keys may share a tag, though hardly ever.
    assert!(found >= 2998, "{found}");
    assert_eq!(server.metric("ragfs_store_entries"), found as u64);

    overfill(&server);
    eventually("the disk has hits", || {
        hits(&server) > 0 && server.metric("ragfs_store_disk_reads_total") > 0
    });
    assert!(server.metric("ragfs_store_disk_hits_total") > 0);
    assert_eq!(server.metric("ragfs_store_disk_capacity_bytes"), 128 << 20);
    server.stop();
    assert_eq!(hits(&site.start()), 0);
}

fn it_refuses_what_foyer_lacks(shell: Shell) {
    let site = Site::new(shell, FOYER);
    let doctor = || site.command_with(&["doctor", "-c", "ragfs.toml"]).output().unwrap();
    assert!(doctor().status.success());
    assert!(!site.data_dir().exists());

    let server = site.start();
    server.client().put("key", "old");
    let timed = server.client().request("PUT", "/v1/cache?key=key&ttl=5", b"new");
    assert!(timed.status == 400 && timed.text().contains("no time to live"), "{timed:?}");
    assert_eq!(server.client().request("PUT", "/key", &[0; 2 << 20]).status, 413);
    assert_eq!(server.client().request("PUT", &"/".repeat(4098), b"new").status, 400);
    assert_eq!(server.client().get("key").unwrap(), b"old");
    server.stop();

    fs::create_dir(site.path().join("root")).unwrap();
    let refusal = Server::start(site.command().args(["--root", "root"])).err().unwrap();
    assert!(refusal.contains("foyer cannot hold the cache of files"), "{refusal}");
    site.configure(&format!("{FOYER}server.listen_resp_addr = '127.0.0.1:0'"));
    assert!(site.refusal().contains("the foyer engine serves only HTTP"));
    for (key, least) in [("disk_capacity", "16.0 MiB"), ("memory_capacity", "32.0 MiB")] {
        site.configure(&format!("storage = {{ engine = 'foyer', {key} = 4096 }}"));
        let cause = format!("storage.{key}: 4.0 KiB is too small: foyer's minimum is {least}");
        assert!(site.refusal().contains(&cause), "{}", site.refusal());
        assert!(String::from_utf8(doctor().stdout).unwrap().contains(&cause));
    }
}

fn switching_engines_brings_no_old_value_back(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    server.client().put("key", "native");
    server.stop();
    let native = || {
        ["ragfs.data", "ragfs.journal"].map(|name| fs::read(site.data_dir().join(name)).unwrap())
    };
    let before = native();

    site.configure(FOYER);
    let server = site.start();
    assert_eq!(server.client().get("key"), None);
    server.client().put("key", "foyer");
    site.configure(SMALL);
    assert!(site.refusal().contains("in use"));
    drop(server);
    assert!(native() == before);

    // Killed at once, and still the old value stays gone.
    drop(site.start());
    let server = site.start();
    assert_eq!(server.client().get("key"), None);
    server.client().put("key", "native again");
    server.stop();
    assert_eq!(site.start().client().get("key").unwrap(), b"native again");
    assert!(site.data_dir().join("ragfs.foyer").read_dir().unwrap().count() > 0);
}

/// The keys don't fit in RAM, so reads of the disk and the write queue race with puts and
/// deletes. The throttle drops some writes while their keys' older values are on the disk.
fn no_read_is_older_than_an_acknowledged_write(shell: Shell) {
    const KEYS: usize = 192;
    let throttle = "{ write_throughput = '24 MiB', iops_counter.mode = 'per_io' }";
    let site = Site::new(shell, &format!("{FOYER}storage.foyer.disk_throttle = {throttle}"));
    let server = site.start();
    let history = History::new(KEYS);
    let (busy_key, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let connect = |seed| (Session::Http(server.client()), fastrand::Rng::with_seed(seed));
    let read = |seed| {
        let (mut session, mut random) = connect(seed);
        while !is_done.load(SeqCst) {
            let key = if random.bool() { busy_key.load(SeqCst) } else { random.usize(..KEYS) };
            session.run(&history, &[(key, Op::Get)]).unwrap();
        }
    };
    let write = || {
        let (mut session, mut random) = connect(0);
        for _ in 0..1500 {
            let key = random.usize(..KEYS);
            busy_key.store(key, SeqCst);
            let op = if random.u8(..8) == 0 { Op::Delete } else { Op::Put(VALUE_BYTES, None) };
            session.run(&history, &[(key, op)]).unwrap();
        }
    };
    std::thread::scope(|scope| {
        (1..=4).for_each(|seed| _ = scope.spawn(move || read(seed)));
        let written = scope.spawn(write).join();
        is_done.store(true, SeqCst);
        written.unwrap();
    });
    history.check();
    assert_eq!(history.failures(), 0);
    assert!(server.metric("ragfs_store_disk_reads_total") > 0);
}

fn the_throttle_limits_the_disk(shell: Shell) {
    // Each limit is one value a second. Its burst, and what is in flight, come on top.
    for (limit, counter, in_flight) in [
        ("read_iops = 1", "reads", 2),
        ("read_throughput = '128 KiB'", "reads", 3),
        ("write_iops = 32", "written_bytes", 64),
        ("write_throughput = '128 KiB'", "written_bytes", 64),
    ] {
        let (mode, unit) = match counter {
            "reads" => ("mode = 'per_io'", 1),
            _ => ("mode = 'per_io_size', size = 4096", VALUE_BYTES as u64),
        };
        let throttle =
            format!("storage.disk_throttle = {{ {limit}, iops_counter = {{ {mode} }} }}");
        let (site, began) = (Site::new(shell, &format!("{FOYER}{throttle}")), Instant::now());
        let server = site.start();
        overfill(&server);
        assert!(hits(&server) < 256, "{limit}");
        let done = server.metric(&format!("ragfs_store_disk_{counter}_total")) / unit;
        assert!(done <= in_flight + began.elapsed().as_secs(), "{limit}: {done}");
    }
}

fn a_range_that_comes_back_is_empty(shell: Shell) {
    let mut cluster = Cluster::start(shell, 1, FOYER);
    let keys = Vec::from_iter((0..64).map(|key| format!("key{key}")));
    keys.iter().for_each(|key| cluster.put(0, key, "old"));
    cluster.start_node(1);
    cluster.wait_for_ring(2);
    keys.iter().for_each(|key| cluster.put(0, key, "new"));
    let owners = Vec::from_iter(keys.iter().map(|key| cluster.owner(0, key)));
    assert!(owners.contains(&1));

    cluster.kill(1);
    cluster.wait_for_ring(1);
    for (key, owner) in keys.iter().zip(owners) {
        assert_eq!(cluster.get(0, key), (owner == 0).then(|| b"new".to_vec()), "{key}");
    }
}
