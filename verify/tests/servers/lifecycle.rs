//! Starting, stopping, and being refused.

use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use ragfs_verify::harness::{Server, Shell, Site, value};
use rustix::process::Signal;

use crate::{SMALL, eventually};

for_both_shells!(
    a_signal_stops_it_warm_under_the_default_settings,
    a_stop_lets_an_open_request_finish,
    a_second_server_on_the_directory_is_refused,
    it_waits_a_little_for_its_port,
    a_bad_config_is_one_line_that_names_the_fix,
);

fn a_signal_stops_it_warm_under_the_default_settings(shell: Shell) {
    let site = Site::new(shell, "");
    let mut server = site.start();
    assert!(server.log().contains("cold start, as there is no earlier data"));
    ["a", "b", "c"].into_iter().for_each(|key| server.client().put(key, value(key, 1024)));
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let _idle = server.client();
        server.stop_with(signal);
        server = site.start();
        assert!(server.log().contains("warm start after a clean stop: recovered 3 entries"));
        assert!(
            ["a", "b", "c"]
                .into_iter()
                .all(|key| server.client().get(key) == Some(value(key, 1024)))
        );
    }
}

fn a_stop_lets_an_open_request_finish(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let mut server = site.start();
    let mut client = server.client();
    client.send(b"PUT /k HTTP/1.1\r\ncontent-length: 5\r\n\r\nhe").unwrap();
    eventually("the upload is in", || server.metric("ragfs_upload_bytes") == 5);
    server.process.signal(Signal::TERM);
    eventually("the port is closed", || TcpStream::connect(server.data).is_err());
    client.send(b"llo").unwrap();
    assert_eq!(client.receive().unwrap().status, 201);
    assert_eq!(server.process.wait().code(), Some(0));
    assert_eq!(site.start().client().get("k").unwrap(), b"hello");
}

fn a_second_server_on_the_directory_is_refused(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let first = site.start();
    let files = ["data/ragfs.data", "data/ragfs.journal", "node.json"];
    let contents =
        || files.map(|file| std::fs::read(site.path().join(".ragfs").join(file)).unwrap());
    let before = contents();
    let said = site.refusal();
    assert!(said.contains("is in use") && said.lines().count() == 1, "{said}");
    assert!(contents() == before);

    first.process.signal(Signal::KILL);
    site.start().client().put("k", "needs no clean-up");
}

fn it_waits_a_little_for_its_port(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let addr = holder.local_addr().unwrap();
    let mut command = site.command();
    command.env("RAGFS_CONFIG_SERVER_LISTEN_DATA_ADDR", addr.to_string());
    let said = Server::start(&mut command).err().unwrap();
    assert!(said.contains(&format!("cannot listen on {addr}")), "{said}");
    assert!(!site.data_dir().exists());

    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(300));
        drop(holder);
    });
    assert_eq!(Server::start(&mut command).unwrap().data, addr);
}

fn a_bad_config_is_one_line_that_names_the_fix(shell: Shell) {
    for (config, expected) in [
        ("[storage]\ndisk_capacty = 1", ["ragfs.toml:2:", "disk_capacity"]),
        ("[storage]\n\ndisk_capacity = 4096", ["ragfs.toml:3:", "the minimum is 167772160 bytes"]),
        ("storage.cache2.l1_capacity = '1000 GiB'", ["memory_capacity", "l1_capacity"]),
        (
            "storage.memory_capacity = '60 TiB'\nstorage.cache2.l1_capacity = '59 TiB'",
            ["ragfs.toml:1:", "machine or cgroup has no more"],
        ),
        ("storage.cache2.region_size = 4096", ["ragfs.toml:1:", "the minimum is 1048576 bytes"]),
    ] {
        let site = Site::new(shell, config);
        let said = site.refusal();
        assert!(
            expected.iter().all(|part| said.contains(part)) && said.lines().count() == 1,
            "{said}"
        );
        assert!(!site.data_dir().exists());
    }
    assert_eq!(Command::new(shell.path()).arg("begin").output().unwrap().status.code(), Some(2));
}

#[test]
fn tokio_and_glommio_open_each_others_data() {
    let mut site = Site::new(Shell::Tokio, SMALL);
    for (turn, shell) in [Shell::Tokio, Shell::Glommio, Shell::Tokio].into_iter().enumerate() {
        site.shell = shell;
        let server = site.start();
        let mut client = server.client();
        for earlier in (0..turn).map(|turn| turn.to_string()) {
            assert_eq!(client.get(&earlier), Some(value(&earlier, 100_000)));
        }
        client.put(&turn.to_string(), value(&turn.to_string(), 100_000));
        server.stop();
    }
}
