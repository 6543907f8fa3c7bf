//! `init`, `doctor`, and the configs that `start` finds.

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ragfs_fs::backend::S3Config;
use ragfs_verify::harness::{RedisServer, S3Server, Server, Shell, Site};
use serde_json::{Value, json};

use crate::SMALL;
use crate::environment::{denied, sets_direct};

for_both_shells!(
    what_init_writes_works_at_once_from_any_directory,
    doctor_leaves_a_store_as_it_is_running_or_not,
    doctor_warns_of_what_is_slow_and_fails_what_cannot_start,
);

const DOCTOR: [&str; 5] = ["doctor", "-c", "ragfs.toml", "--config", "ov.conf"];

/// The exit code, and all that it says.
fn run(mut command: Command) -> (i32, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[track_caller]
fn expect(site: &Site, args: &[&str], code: i32, says: &[&str]) -> String {
    let (found, said) = run(site.command_with(args));
    assert!(found == code && says.iter().all(|words| said.contains(words)), "{found}\n{said}");
    said
}

fn write(site: &Site, name: &str, text: impl ToString) {
    let path = site.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text.to_string()).unwrap();
}

/// An `ov.conf` with the cache on.
fn ov_conf(provider: &str, params: Value, s3: Option<S3Config>) -> Value {
    let mut agfs = json!({"cachefs": {"backend": "cache"}});
    if let Some(S3Config { bucket, endpoint, access_key, secret_key, .. }) = s3 {
        agfs["backend"] = "s3".into();
        agfs["s3"] = json!({
            "bucket": bucket, "endpoint": endpoint, "access_key": access_key, "secret_key": secret_key,
        });
    }
    json!({"cache": {"provider": provider, "params": params}, "storage": {"agfs": agfs}})
}

/// Every path under `dir`, with a checksum of each file.
fn contents(dir: &Path) -> BTreeMap<PathBuf, u32> {
    let mut found = BTreeMap::from([(dir.to_owned(), 0)]);
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        match fs::read(&path) {
            Ok(bytes) => _ = found.insert(path, ragfs_host::crc32c(&[&bytes])),
            Err(_) => found.extend(contents(&path)),
        }
    }
    found
}

fn what_init_writes_works_at_once_from_any_directory(shell: Shell) {
    let site = Site::new(shell, "");
    let home = site.path().join("a \"home\" \\ $HOME");
    let ragfs = |args: &[&str]| {
        let mut command = site.command_with(args);
        command.env("HOME", &home).env("RAGFS_CONFIG_STORAGE_DISK_CAPACITY", "256 MiB");
        command
    };
    let (code, said) = run(ragfs(&["init"]));
    assert_eq!((code, said.matches("wrote ").count()), (0, 2), "{said}");
    assert_eq!(fs::metadata(home.join(".ragfs/ov.conf")).unwrap().mode() & 0o077, 0);

    let before = contents(site.path());
    let (code, said) = run(ragfs(&["doctor"]));
    assert!(
        code == 0 && said.contains("config.toml") && said.contains("store did a put"),
        "{said}"
    );
    assert_eq!(contents(site.path()), before);

    let server = Server::start(&mut ragfs(&["start"])).unwrap();
    assert!(["config.toml", "ov.conf"].iter().all(|name| server.log().contains(name)));
    server.stop();
    assert!(home.join(".ragfs/data").is_dir() && home.join(".ragfs/workspace/viking").is_dir());
    assert!(!site.path().join(".ragfs").exists());
}

#[test]
fn init_never_overwrites() {
    let site = Site::new(Shell::Tokio, "");
    write(&site, ".ragfs/ov.conf", "mine");
    expect(&site, &["init"], 0, &["wrote ", "kept "]);
    let before = contents(site.path());
    assert!(!expect(&site, &["init"], 0, &[]).contains("wrote "));
    assert_eq!(contents(site.path()), before);
    assert_eq!(fs::read(site.path().join(".ragfs/ov.conf")).unwrap(), b"mine");
}

#[test]
fn an_ov_conf_is_read_only_when_it_is_named_or_ours_with_no_options() {
    let site = Site::new(Shell::Tokio, SMALL);
    write(&site, ".openviking/ov.conf", "{}");
    let mut doctor = site.command_with(&["doctor"]);
    doctor.env("OPENVIKING_CONFIG_FILE", ".openviking/ov.conf");
    assert!(run(doctor).1.contains("the file API is off"));

    write(&site, ".ragfs/ov.conf", r#"{"storage": {"agfs": {"cahce": {}}}}"#);
    write(&site, ".ragfs/config.toml", SMALL);
    let said = expect(&site, &["start"], 1, &["ov.conf: ", "did you mean storage.agfs.cache?"]);
    assert_eq!(said.lines().count(), 1);
    expect(&site, &["doctor", "-c", "ragfs.toml"], 0, &["the file API is off"]);
    expect(&site, &["doctor", "--root", ".openviking"], 0, &["config.toml", "counted 1"]);
    expect(
        &site,
        &["doctor", "--config", ".openviking/ov.conf"],
        0,
        &["config.toml", "cache is off"],
    );
}

#[test]
fn a_root_that_cannot_be_served_is_refused_before_anything_is_made() {
    let site = Site::new(Shell::Tokio, "");
    let before = contents(site.path());
    for command in ["start", "doctor"] {
        expect(
            &site,
            &[command, "--root", ".", "--config", "ov.conf"],
            2,
            &["cannot be used with"],
        );
        expect(&site, &[command, "--root", "missing"], 1, &["\"missing\": No such file"]);
        expect(&site, &[command, "--root", "ragfs.toml"], 1, &["not a directory"]);
        expect(&site, &[command, "--root", "."], 1, &["inside the root", "`ragfs init`"]);
    }
    assert_eq!(contents(site.path()), before);
}

fn doctor_leaves_a_store_as_it_is_running_or_not(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let own = json!({"data_dir": "own", "disk_capacity": "32 MiB", "region_size": "2 MiB"});
    write(&site, "ov.conf", ov_conf("store", own, None));
    let server = Server::start(site.command().args(["--config", "ov.conf"])).unwrap();
    server.client().put("key", "value");
    expect(&site, &DOCTOR, 0, &["ok    provider's free space", "ok    provider: store"]);
    server.stop();

    // A start with these sizes would begin cold.
    site.configure(&SMALL.replace("'2 MiB'", "'1 MiB'"));
    let before = contents(site.path());
    expect(&site, &DOCTOR, 0, &["ok    backend: listed"]);
    assert_eq!(contents(site.path()), before);
    site.configure(SMALL);
    assert_eq!(site.start().client().get("key").unwrap(), b"value");
}

fn doctor_warns_of_what_is_slow_and_fails_what_cannot_start(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let doctor = |call, conditions| {
        let command = site.command_with(&DOCTOR[..3]);
        denied(call, conditions, libc::EPERM, move || run(command))
    };
    let (code, said) = doctor(libc::SYS_fcntl, sets_direct());
    assert!(code == 0 && said.contains("warn  direct I/O") && said.contains("fix: "), "{said}");
    let (code, said) = doctor(libc::SYS_io_uring_setup, Vec::new());
    let (expected, verdict) = if shell == Shell::Tokio { (0, "warn") } else { (1, "FAIL") };
    assert!(code == expected && said.contains(&format!("{verdict}  io_uring")), "{said}");
}

#[test]
fn doctor_goes_on_after_a_failure_and_gives_a_fix_for_each() {
    let site = Site::new(Shell::Tokio, "");
    write(&site, "ov.conf", ov_conf("memory", json!({}), None));
    let disk = rustix::fs::statvfs(site.path()).unwrap();
    let too_much = disk.f_blocks * disk.f_frsize + (1 << 30);
    for (config, failed) in [
        ("storage.disk = 1".into(), "config"),
        ("storage.disk_capacity = 1".into(), "sizes"),
        ("server.token_env = 'RAGFS_TEST_UNSET'".into(), "access"),
        ("storage.data_dir = 'ragfs.toml/data'".into(), "data directory"),
        (
            format!("storage.disk_capacity = {too_much}\nstorage.cache2.append_shards = 32"),
            "free space",
        ),
    ] {
        site.configure(&config);
        let summary = format!("these checks failed: {failed}\n");
        let said = expect(&site, &DOCTOR, 1, &[&summary, "ok    provider: memory"]);
        let mut rest = said.lines().skip_while(|line| !line.starts_with("FAIL"));
        assert!(rest.nth(1).unwrap().contains("fix: "), "{said}");
    }
}

#[test]
fn doctor_gives_up_on_services_that_never_answer() {
    let site = Site::new(Shell::Tokio, SMALL);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let addr = silent.local_addr().unwrap();
    let s3 = S3Config {
        bucket: "files".into(),
        endpoint: format!("http://{addr}"),
        access_key: "test".into(),
        secret_key: "hush".into(),
        ..S3Config::default()
    };
    let redis = json!({"endpoints": [format!("redis://{addr}")], "password": "hush"});
    write(&site, "ov.conf", ov_conf("redis", redis, Some(s3)));
    assert!(!expect(&site, &DOCTOR, 1, &["failed: backend, provider\n"]).contains("hush"));
}

#[test]
#[ignore = "needs redis-server"]
fn doctor_makes_a_round_trip_to_redis_and_leaves_no_key() {
    let (site, redis) = (Site::new(Shell::Tokio, SMALL), RedisServer::start());
    let params = json!({"endpoints": [redis.url()], "command_timeout_ms": 4000});
    write(&site, "ov.conf", ov_conf("redis", params, None));
    expect(&site, &DOCTOR, 0, &["ok    provider: redis"]);
    assert!(redis.command(&["INFO", "stats"]).contains("keyspace_hits:1"));
    assert!(!redis.command(&["INFO", "keyspace"]).contains("keys="));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn doctor_lists_the_bucket_with_the_keys_it_is_given() {
    let (site, s3) = (Site::new(Shell::Tokio, SMALL), S3Server::shared().config());
    write(&site, "ov.conf", ov_conf("store", json!({}), Some(s3.clone())));
    expect(&site, &DOCTOR, 0, &["ok    backend: listed"]);
    let wrong = S3Config { secret_key: "wrong".into(), ..s3 };
    write(&site, "ov.conf", ov_conf("store", json!({}), Some(wrong)));
    expect(&site, &DOCTOR, 1, &["failed: backend\n"]);
}
