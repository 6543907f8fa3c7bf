//! Who gets to run commands.

use ragfs_verify::harness::{Client, RespClient, Server, Shell, Site};

use super::{PORT, start};
use crate::SMALL;

for_both_shells!(
    auth_takes_the_token,
    the_port_is_off_by_default_and_needs_a_token_away_from_loopback,
    an_http_request_runs_no_command,
    an_upgrade_of_the_data_port_needs_the_token,
);

const TOKEN: &str = "open-sesame";

fn with_token(shell: Shell) -> (Site, Server) {
    let site = Site::new(shell, &format!("{SMALL}{PORT}server.token_env = 'TEST_TOKEN'"));
    let server = Server::start(site.command().env("TEST_TOKEN", TOKEN)).unwrap();
    (site, server)
}

fn auth_takes_the_token(shell: Shell) {
    let (_site, server) = with_token(shell);
    let mut client = server.resp_client();
    for command in ["GET k", "SET k v", "FLUSHALL", "PING", "INFO", "HELLO 3"] {
        assert!(client.run(command).starts_with("-NOAUTH "), "{command}");
    }
    assert!(client.call(&[b"SET", b"k", &[0; 500_000]]).starts_with(b"-NOAUTH "));
    for command in ["AUTH open", "AUTH admin open-sesame", "HELLO 3 AUTH default open-sesame!"] {
        assert!(client.run(command).starts_with("-WRONGPASS "), "{command}");
        assert!(client.run("GET k").starts_with("-NOAUTH "));
    }
    client.send(b"AUTH open-sesame\r\nGET k\r\n").unwrap();
    assert_eq!([client.text(), client.text()], ["+OK", "$-1"]);

    let mut client = server.resp_client();
    assert!(client.run("HELLO 3 AUTH default open-sesame").starts_with("%7 "));
    assert_eq!(client.run("GET k"), "_");
    assert!(!(client.run("CONFIG GET *") + &client.run("INFO") + &server.log()).contains(TOKEN));
}

fn the_port_is_off_by_default_and_needs_a_token_away_from_loopback(shell: Shell) {
    let site = Site::new(shell, SMALL);
    assert_eq!(site.start().resp, None);

    site.configure(&format!("{SMALL}server.listen_resp_addr = '0.0.0.0:0'"));
    let doctor = site.command_with(&["doctor", "-c", "ragfs.toml"]).output().unwrap();
    assert_eq!(doctor.status.code(), Some(1));
    for said in [site.refusal(), String::from_utf8(doctor.stdout).unwrap()] {
        assert!(said.contains("listen_resp_addr") && said.contains("token_env"), "{said}");
    }
}

fn an_http_request_runs_no_command(shell: Shell) {
    let (_site, server) = start(shell, "");
    for method in ["POST", "GET", "SET", "DEL"] {
        let mut client = server.resp_client();
        client.send(&Client::encode(method, "/", b"SET k v\r\n")).unwrap();
        assert_eq!(client.text(), "-ERR Protocol error: this port speaks RESP, not HTTP");
        assert!(client.is_closed());
    }
    assert_eq!(server.resp_client().run("DBSIZE"), ":0");
}

fn an_upgrade_of_the_data_port_needs_the_token(shell: Shell) {
    let (_site, server) = with_token(shell);
    let upgrade = |token: &str| {
        let mut client = RespClient::connect(server.data);
        let headers = format!("upgrade: ragfs-resp\r\nauthorization: Bearer {token}");
        client.send(format!("GET / HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).unwrap();
        let is_upgraded = client.line().unwrap().starts_with(b"HTTP/1.1 101 ");
        while client.line().unwrap() != b"\r\n" {}
        is_upgraded.then_some(client)
    };
    assert!(upgrade("wrong").is_none());
    assert_eq!(upgrade(TOKEN).unwrap().run("SET k v"), "+OK");
}
