//! OpenViking's own wheels, which `.ci/test` installs, against a model.

use std::path::Path;

use ragfs_verify::harness::{
    RedisServer, Shell, Site, output_of, plug_in, python_with_openviking, scratch_dir,
};
use serde_json::{Value, json};

use crate::{memory, redis, store, with};

fn check(version: &str, args: &[&str]) {
    let (mut python, home) = (python_with_openviking(version), scratch_dir());
    let said = output_of(
        python.env("HOME", home.path()).arg("verify/peers/check_openviking.py").args(args),
    );
    assert_eq!(said, format!("OpenViking {version} passes\n"));
}

fn check_plug_in(params: Value, flags: &[&str]) {
    let params = with(params, "library", json!(plug_in())).to_string();
    check("0.5.2", &[&["plug-in", &params], flags].concat());
}

#[test]
#[ignore = "needs openviking"]
fn passes_over_the_store() {
    check_plug_in(store(scratch_dir().path()), &["--warm"]);
}

#[test]
#[ignore = "needs openviking"]
fn passes_over_memory_with_the_default_state_dir() {
    check_plug_in(with(memory(Path::new("")), "state_dir", Value::Null), &[]);
}

#[test]
#[ignore = "needs openviking and redis-server"]
fn passes_over_redis() {
    check_plug_in(redis(&RedisServer::start(), scratch_dir().path()), &["--warm"]);
}

#[test]
#[ignore = "needs openviking"]
fn passes_over_a_ragfs_server() {
    let (site, dir) = (Site::new(Shell::Tokio, ""), scratch_dir());
    let server = site.start();
    let ragfs = json!({"data_url": format!("http://{}", server.data), "timeout_ms": 10_000});
    let params = json!({"provider": "ragfs", "ragfs": ragfs, "state_dir": dir.path()});
    check_plug_in(params, &["--warm"]);
}

#[test]
#[ignore = "needs openviking"]
fn both_generations_pass_over_the_resp_port() {
    let site = Site::new(Shell::Tokio, "server.listen_resp_addr = '127.0.0.1:0'");
    let server = site.start();
    for version in ["0.5.2", "0.4.17.1"] {
        check(version, &["redis", &format!("redis://{}", server.resp.unwrap())]);
    }
}
