//! The built programs over a real Mooncake or Yuanrong. `verify/native.sh` runs these.

#![cfg(any(feature = "mooncake", feature = "yuanrong"))]

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use ragfs_verify::harness::{
    Client, NativeService, Response, Server, Shell, Site, output_of, plug_in, scratch_dir,
};
use serde_json::json;

/// A site whose `ov.conf` is the one in OpenViking's manual.
fn site(shell: Shell, service: &NativeService) -> Site {
    let site = Site::new(shell, "storage.disk_capacity = '256 MiB'");
    let name = service.name.as_str();
    let cache = json!({"enabled": true, "provider": name, name: NativeService::settings_of(name)});
    let config = json!({"storage": {"agfs": {"cache": cache}}});
    fs::write(site.path().join("ov.conf"), config.to_string()).unwrap();
    site
}

fn command(site: &Site, verb: &str) -> Command {
    let mut command = site.command_with(&[verb, "-c", "ragfs.toml", "--config", "ov.conf"]);
    // A user's has none, and cargo's would hide a library that the binary can't find.
    command.env_remove("LD_LIBRARY_PATH");
    command
}

fn request(server: &Server, method: &str, body: &str) -> Response {
    let mut client = Client::connect(server.files.unwrap());
    let head = format!("{method} /v1/file?path=/a.md HTTP/1.1\r\nhost: localhost\r\n");
    let request = format!("{head}content-length: {}\r\n\r\n{body}", body.len());
    client.send(request.as_bytes()).unwrap();
    client.receive().unwrap()
}

fn write_miss_and_hit(server: &Server) {
    assert!(request(server, "PUT", "hello").status < 300);
    let read = || {
        let response = request(server, "GET", "");
        assert_eq!(response.text(), "hello");
        response.header("cache-status").unwrap().to_owned()
    };
    assert!(read().starts_with("ragfs; fwd="));
    // A file isn't trusted while its timestamp is fresh.
    let began = Instant::now();
    while read() != "ragfs; hit" {
        assert!(began.elapsed() < Duration::from_secs(60), "no hit:\n{}", server.log());
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn native_servers_write_miss_hit_and_stop_cleanly() {
    let service = NativeService::start();
    for shell in [Shell::Tokio, Shell::Glommio] {
        let site = site(shell, &service);
        let mut server = Server::start(&mut command(&site, "start")).unwrap();
        write_miss_and_hit(&server);
        server.process.signal(rustix::process::Signal::TERM);
        let (status, log) = (server.process.wait(), server.log());
        assert!(status.success() && log.contains("closed warm") && !log.contains("stuck"), "{log}");
    }
}

#[test]
fn native_servers_stop_cleanly_while_the_service_hangs() {
    let service = NativeService::start();
    let site = site(Shell::Tokio, &service);
    let server = Server::start(&mut command(&site, "start")).unwrap();
    write_miss_and_hit(&server);
    service.pause();
    assert_eq!(request(&server, "GET", "").text(), "hello");
    server.stop();
}

#[test]
fn native_doctor_names_what_is_missing() {
    let mut service = NativeService::start();
    let site = site(Shell::Tokio, &service);
    let expect = |doctor: &mut Command, code, says: &str| {
        let output = doctor.output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.code() == Some(code) && said.contains(says), "{output:?}");
    };
    let doctor = || command(&site, "doctor");
    expect(&mut doctor(), 0, &format!("{} did a put, a get and a delete", service.name));
    service.kill();
    if service.is_mooncake() {
        expect(&mut doctor(), 1, "cannot reach the master at 127.0.0.1:50051");
        let variable = "MOONCAKE_STORE_LIBRARY";
        expect(doctor().env(variable, "/none.so"), 1, "/none.so: cannot open shared object file");
        expect(doctor().env(variable, "libm.so.6"), 1, "undefined symbol: mooncake_store_create");
    } else {
        expect(&mut doctor(), 1, "cannot reach the worker at 127.0.0.1:31501");
    }
}

#[test]
fn native_plug_in_serves_unmodified_openviking() {
    let (service, home) = (NativeService::start(), scratch_dir());
    let name = service.name.as_str();
    let params = json!({
        "library": plug_in(), "provider": name, name: NativeService::settings_of(name),
        "settle_seconds": 0,
    });
    let mut python = Command::new("python3");
    python.current_dir(env!("CARGO_MANIFEST_DIR")).env("PYTHONPATH", "../target/native/openviking");
    python.env("HOME", home.path()).env_remove("LD_LIBRARY_PATH");
    python.args(["peers/check_openviking.py", "plug-in", &params.to_string()]);
    // Mooncake's objects are in the client, and go with it.
    let output = python.args((!service.is_mooncake()).then_some("--warm")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn native_wheel_caches() {
    let service = NativeService::start();
    let name = service.name.as_str();
    let project = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let mut pytest = Command::new(format!("{project}/target/native/venv/bin/pytest"));
    pytest.current_dir(project).env_remove("LD_LIBRARY_PATH").env("PYTHONDONTWRITEBYTECODE", "1");
    pytest.env("RAGFS_TEST_PROVIDERS", json!({name: NativeService::settings_of(name)}).to_string());
    let test = "ffi-python/tests/test_providers.py::test_each_remote_provider_caches";
    output_of(pytest.args(["-p", "no:cacheprovider", test]));
}
