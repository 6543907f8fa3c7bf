//! `ragfs get`, `put`, `delete`, `status` and `remove`. Each is given an address of the test's own.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Command, Stdio};

use ragfs_verify::harness::{Server, Shell, Site, clean_output_of, outcome_of, value};
use serde_json::{Value, json};

use crate::fake::{Closed, Fake};
use crate::{SMALL, TOKEN, eventually, run, url};

/// `words` are split at spaces.
pub fn command(site: &Site, server: &Server, words: &str) -> Command {
    let mut command = site.command_with(&words.split(' ').collect::<Vec<_>>());
    command.env_clear().env("HOME", site.path());
    command.env("RAGFS_DATA_URL", url(server.data)).env("RAGFS_CTRL_URL", url(server.ctrl));
    command
}

#[track_caller]
pub fn assert_fails(command: &mut Command, cause: &str) {
    let (code, out, errors) = outcome_of(command);
    assert_eq!((code, &*out, errors.lines().count()), (1, "", 1), "{errors}");
    assert!(errors.contains(cause) && !errors.contains(TOKEN), "{errors}");
}

pub fn input(site: &Site, bytes: impl AsRef<[u8]>) -> File {
    fs::write(site.path().join("input"), bytes).unwrap();
    File::open(site.path().join("input")).unwrap()
}

#[test]
fn values_pass_through_pipes_byte_for_byte() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    let ragfs = |words| command(&site, &server, words);
    let content = value("piped", 1 << 20);
    assert_eq!(clean_output_of(ragfs("put a/../b?").stdin(input(&site, &content))), "");
    let mut get = ragfs("get a/../b?").stdout(Stdio::piped()).spawn().unwrap();
    clean_output_of(ragfs("put copy").stdin(get.stdout.take().unwrap()));
    assert!(get.wait().unwrap().success());
    assert!(server.client().get("copy").unwrap() == content);

    let mut get = ragfs("get copy").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    get.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let ended = get.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    assert_fails(ragfs("get copy").stdout(File::create("/dev/full").unwrap()), "cannot write");
    assert_fails(ragfs("put copy").stdin(input(&site, vec![0; 3 << 20])), "too large");
}

#[test]
fn a_miss_differs_from_an_empty_value_and_from_an_error() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    let ragfs = |words| command(&site, &server, words);
    let miss = (3, String::new(), String::new());
    assert_eq!(
        clean_output_of(&mut ragfs("put empty")) + &clean_output_of(&mut ragfs("get empty")),
        ""
    );
    clean_output_of(&mut ragfs("delete empty"));
    assert_eq!(outcome_of(&mut ragfs("get empty")), miss);
    clean_output_of(&mut ragfs("put brief --ttl 1"));
    run(eventually("it expires", async || outcome_of(&mut ragfs("get brief")) == miss));
    assert_eq!(outcome_of(&mut ragfs("put brief --ttl 0")).0, 2);
    assert_eq!(outcome_of(&mut ragfs("remove nonsense")).0, 2);

    let closed = Closed::new();
    assert_fails(ragfs("get key --url").arg(closed.url()), "no answer from");
    assert_fails(ragfs("get key --url").arg(url(server.ctrl)), "answered 404");
    assert_fails(ragfs("status --url").arg(url(server.data)), "not a node's control port");
    let with_login = format!("http://me:{TOKEN}@{}", server.data);
    assert_fails(ragfs("get key --url").arg(with_login), "RAGFS_DATA_URL must be like");
}

#[test]
fn the_config_gives_the_address_and_the_token_and_no_proxy_is_used() {
    let site = Site::new(Shell::Tokio, &format!("{SMALL}server.token_env = 'SECRET'"));
    let server = Server::start(site.command().env("SECRET", TOKEN)).unwrap();
    let ragfs = |words| command(&site, &server, words);
    for words in ["get key", "put key", "status"] {
        assert_fails(&mut ragfs(words), "RAGFS_TOKEN");
    }
    clean_output_of(ragfs("put key").env("RAGFS_TOKEN", TOKEN).stdin(input(&site, "text")));

    let Server { data, ctrl, .. } = &server;
    let config = format!(
        "[server]\nlisten_data_addr = '{data}'\nlisten_ctrl_addr = '{ctrl}'\ntoken_env = 'SECRET'"
    );
    fs::write(site.path().join("client.toml"), config).unwrap();
    let proxy = Fake::saying("proxied");
    for (words, says) in [("get key -c client.toml", "text"), ("status -c client.toml", "100.0%")] {
        let mut command = ragfs(words);
        command.env_remove("RAGFS_DATA_URL").env_remove("RAGFS_CTRL_URL").env("SECRET", TOKEN);
        command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url())));
        assert!(clean_output_of(&mut command).contains(says));
    }
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn status_shows_members_that_are_fenced_silent_or_dead() {
    let site = Site::new(Shell::Tokio, "");
    let answer = json!({
        "fenced": "no lease", "hits": 3, "misses": 1, "entries": 7, "ram_used_bytes": 1024,
        "ram_capacity_bytes": 2048, "disk_used_bytes": 0, "disk_capacity_bytes": 1 << 30,
    });
    let (fenced, closed) = (Fake::saying(&answer.to_string()), Closed::new());
    let (control, dead, data) = (Fake::silent(), Fake::silent(), closed.url());
    control.list(&[
        ("alive", &data, &fenced.url()),
        ("suspect", &data, &closed.url()),
        ("dead", &data, &dead.url()),
    ]);
    let status = || site.command_with(&["status", "--url", &control.url()]);

    let table = clean_output_of(&mut status());
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let rows: Vec<_> = table.lines().map(|line| words(&line.replace(&data, "URL"))).collect();
    assert_eq!(
        rows[1],
        "0 URL alive 100.0% 75.0% 7 1.0 KiB / 2.0 KiB 0 B / 1.0 GiB fenced: no lease"
    );
    assert!(rows[2].starts_with("1 URL suspect 0.0% - - - - unknown: no answer from"), "{table}");
    assert_eq!(rows[3], "2 URL dead 0.0% - - - - -");

    let members = &clean_output_of(status().arg("--json")).parse::<Value>().unwrap()["members"];
    let first = ["status", "share", "hit_ratio", "fenced", "error"].map(|key| &members[0][key]);
    assert_eq!(json!(first), json!(["alive", 1.0, 0.75, "no lease", null]));
    assert!(members[1]["error"].is_string());
    assert_eq!(dead.connections(), 0);
}

#[test]
fn doctor_makes_a_round_trip_through_the_provider_with_its_token() {
    let site = Site::new(Shell::Tokio, &format!("{SMALL}server.token_env = 'SECRET'"));
    let server = Server::start(site.command().env("SECRET", TOKEN)).unwrap();
    let params = json!({"data_url": url(server.data), "token_env": "THEIRS", "timeout_ms": 4000});
    let ov_conf = json!({
        "cache": {"provider": "ragfs", "params": params},
        "storage": {"agfs": {"cachefs": {"backend": "cache"}}},
    });
    fs::write(site.path().join("ov.conf"), ov_conf.to_string()).unwrap();
    let words = ["doctor", "-c", "ragfs.toml", "--config", "ov.conf"];
    for (token, expected, says) in [
        (Some(TOKEN), 0, "ok    provider: ragfs"),
        (Some("other"), 1, "the token is missing or wrong"),
        (None, 1, "`token_env`"),
    ] {
        let mut doctor = site.command_with(&words);
        let (code, out, _) =
            outcome_of(doctor.env("SECRET", TOKEN).envs(token.map(|token| ("THEIRS", token))));
        assert!(code == expected && out.contains(says) && !out.contains(TOKEN), "{out}");
    }
}
