//! The port's keys are the store's.

use std::time::SystemTime;

use ragfs_verify::harness::{RespClient, Shell, value};

use super::{NO_RAM, restart, start};
use crate::eventually;

for_both_shells!(
    both_ports_have_the_same_keys,
    keys_expire,
    a_pipeline_on_disk_takes_effect_in_order,
    a_look_at_a_large_value_reads_little,
    nothing_older_comes_back_after_a_kill,
    a_stop_closes_idle_connections,
);

fn number(reply: String) -> u64 {
    reply.strip_prefix(':').and_then(|digits| digits.parse().ok()).expect(&reply)
}

fn both_ports_have_the_same_keys(shell: Shell) {
    let (_site, server) = start(shell, "");
    let (mut client, mut http) = (server.resp_client(), server.client());
    http.put("a/b", "1");
    assert_eq!(client.run("SET c 2"), "+OK");
    assert_eq!(client.run("MGET a/b c d"), "*3 $1 1 $1 2 $-1");
    assert_eq!(http.get("c").unwrap(), b"2");
    assert_eq!(
        client.run("LPUSH c 1"),
        "-ERR unknown command 'LPUSH', with args beginning with: 'c' '1'"
    );
    assert_eq!(client.run("FLUSHALL"), "+OK");
    assert_eq!(http.get("a/b"), None);
    assert_eq!(server.metric("ragfs_resp_commands_total{command=\"mget\"}"), 1);
    assert_eq!(server.metric("ragfs_resp_errors_total"), 1);
}

fn keys_expire(shell: Shell) {
    let (site, server) = start(shell, "");
    let mut client = server.resp_client();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    client.run(&format!("SET far 1 EXAT {}", now + 1000));
    for command in ["SET a 1 PX 50", "SET b 1", "PEXPIRE b 50", "SET b 2 KEEPTTL XX"] {
        client.run(command);
    }
    eventually("they expire", || client.run("EXISTS a b") == ":0");
    assert_eq!([client.run("TTL a"), client.run("SET b 3 NX")], [":-2", "+OK"]);

    let server = restart(&site, server);
    let mut client = server.resp_client();
    assert_eq!(client.run("SET far 2 KEEPTTL"), "+OK");
    assert!((900..=1000).contains(&number(client.run("TTL far"))));
    assert_eq!(client.run("TTL b"), ":-1");
}

fn a_pipeline_on_disk_takes_effect_in_order(shell: Shell) {
    let (site, server) = start(shell, NO_RAM);
    assert_eq!(server.resp_client().run("MSET a 1 b 2 c 3"), "+OK");
    let server = restart(&site, server);
    let mut client = server.resp_client();
    let lines =
        "GET a\nSET b 22\nMGET a b c\nDEL a a\nGET a\nSETNX a 4\nSTRLEN b\nGETDEL c\nGET c\n";
    client.send(lines.as_bytes()).unwrap();
    for reply in ["$1 1", "+OK", "*3 $1 1 $2 22 $1 3", ":1", "$-1", ":1", ":2", "$1 3", "$-1"] {
        assert_eq!(client.text(), reply);
    }
}

fn a_look_at_a_large_value_reads_little(shell: Shell) {
    let (site, server) = start(shell, NO_RAM);
    server.client().put("k", value("k", 1_500_000));
    let server = restart(&site, server);
    let (mut client, before) = (server.resp_client(), server.process.disk_read_bytes());
    assert_eq!(["STRLEN k", "TTL k", "DEL k"].map(|it| client.run(it)), [":1500000", ":-1", ":1"]);
    assert!(server.process.disk_read_bytes() - before < 1_000_000);
}

fn nothing_older_comes_back_after_a_kill(shell: Shell) {
    let (site, server) = start(shell, "");
    let mut client = server.resp_client();
    assert_eq!(client.run("MSET a old b old c old d old e old kept old"), "+OK");
    let server = restart(&site, server);
    let mut client = server.resp_client();
    for command in ["SET a new XX", "DEL b", "GETDEL c", "EXPIRE d 0", "SET e new PXAT 1"] {
        assert!(!client.run(command).starts_with('-'));
    }
    drop(server);

    let server = site.start();
    let mut client = server.resp_client();
    assert!(["$3 new", "$-1"].contains(&&*client.run("GET a")));
    assert_eq!(client.run("MGET b c d e kept"), "*5 $-1 $-1 $-1 $-1 $3 old");
    assert_eq!(client.run("FLUSHALL"), "+OK");
    drop(server);
    assert_eq!(site.start().resp_client().run("GET kept"), "$-1");
}

fn a_stop_closes_idle_connections(shell: Shell) {
    let (_site, server) = start(shell, "");
    let mut clients: [RespClient; 2] = [server.resp_client(), server.resp_client()];
    clients[0].send(b"PING\r\n*2\r\n$3\r\nGET").unwrap();
    assert_eq!([clients[0].text(), clients[1].run("PING")], ["+PONG"; 2]);
    server.stop();
    assert!(clients.iter_mut().all(RespClient::is_closed));
}
