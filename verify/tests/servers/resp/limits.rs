//! Large commands and replies, and clients that don't read.

use std::thread;

use ragfs_verify::harness::{RespClient, Shell, value};

use super::{NO_RAM, start};
use crate::eventually;

for_both_shells!(
    what_is_too_large_is_refused_and_leaves_the_old_value,
    huge_commands_and_replies_take_little_memory,
    a_long_pipeline_may_be_written_before_anything_is_read,
    a_pipeline_that_is_too_long_both_ways_gets_errors_for_what_was_not_run,
    a_short_pipeline_is_not_refused_for_memory_that_others_hold,
    a_client_that_never_reads_is_dropped,
    a_stalled_value_times_out,
    large_values_wait_for_memory,
    connections_are_limited,
    bad_input_ends_only_its_connection,
    flushes_leave_room_for_large_writes,
);

const MIB: usize = 1 << 20;

fn limits(lines: &str) -> String {
    format!("{NO_RAM}[server.request_limits]\n{lines}")
}

fn what_is_too_large_is_refused_and_leaves_the_old_value(shell: Shell) {
    let (_site, server) = start(shell, &limits("max_body_bytes = 1000"));
    let mut client = server.resp_client();
    assert_eq!(client.call(&[b"SET", b"k", &[b'v'; 1000]]), b"+OK\r\n");
    let cases: [(&[&[u8]], &str); 6] = [
        (&[b"CLIENT", b"SETNAME", &[b'n'; 1025]], "1024"),
        (&[&[&b"CONFIG"[..], b"GET"][..], &[&b"k"[..]; 64]].concat(), "64"),
        (&[b"SET", b"k", &[0; 1001]], "max_body_bytes (1000)"),
        (&[b"SET", b"k", &vec![0; 3 * MIB], b"EX", b"5"], "max_body_bytes (1000)"),
        (&[b"MSET", b"k", b"new", b"other", &[0; 1001]], "max_body_bytes (1000)"),
        (&[b"SET", &[b'k'; 4097], b"v"], "4096"),
    ];
    for (command, cause) in cases {
        let reply = String::from_utf8(client.call(command)).unwrap();
        assert!(reply.starts_with("-ERR ") && reply.contains(cause), "{reply}");
        assert_eq!(client.call(&[b"GET", b"k"]), RespClient::bulk(&[b'v'; 1000]));
    }
}

fn huge_commands_and_replies_take_little_memory(shell: Shell) {
    let (_site, server) = start(shell, &limits("max_body_bytes = '4 MiB'"));
    let (mut client, large) = (server.resp_client(), value("large", MIB));
    assert_eq!(client.call(&[b"SET", b"k", &large]), b"+OK\r\n");
    let (before, large) = (server.process.peak_memory(), RespClient::bulk(&large));

    client.send(&RespClient::encode(&[&["MGET"], &["k"; 200][..]].concat())).unwrap();
    assert_eq!(client.line().unwrap(), b"*200\r\n");
    assert!((0..200).all(|_| client.receive().unwrap() == large));

    client.send(&RespClient::encode(&[&["EXISTS", "k"], &["-"; 500_000][..]].concat())).unwrap();
    assert_eq!(client.text(), ":1");

    client.send(b"*201\r\n$4\r\nMSET\r\n").unwrap();
    (0..100).for_each(|_| client.send(b"$1\r\nm\r\n").and(client.send(&large)).unwrap());
    assert!(client.text().contains("max_body_bytes"));
    assert_eq!(client.run("EXISTS m"), ":0");

    let grown = server.process.peak_memory() - before;
    assert!(grown < 20 * MIB as u64, "{grown}");
    assert_eq!(server.metric("ragfs_upload_bytes") + server.metric("ragfs_download_bytes"), 0);
}

fn a_long_pipeline_may_be_written_before_anything_is_read(shell: Shell) {
    let (_site, server) = start(shell, "");
    let mut client = server.resp_client();
    // 8 MB of commands with 3 MB of replies, and then 2 MB with 100 MB.
    let set = RespClient::encode(&[&b"SET"[..], b"k", &[b'v'; 1000]]);
    let ping = RespClient::encode(&["PING"]);
    let get = RespClient::encode(&["GET", "k"]);
    client.send(&[ping.repeat(400_000), set.repeat(2000), get.repeat(100_000)].concat()).unwrap();
    let replies = [
        (&b"+PONG\r\n"[..], 400_000),
        (b"+OK\r\n", 2000),
        (&RespClient::bulk(&[b'v'; 1000]), 100_000),
    ];
    for (reply, count) in replies {
        assert!((0..count).all(|_| client.receive().unwrap() == reply));
    }
}

fn a_pipeline_that_is_too_long_both_ways_gets_errors_for_what_was_not_run(shell: Shell) {
    let (_site, server) = start(shell, "");
    let (mut client, before) = (server.resp_client(), server.process.peak_memory());
    // Each reply is the value before, so it shows just which commands were run.
    let value = |n: usize| value(&n.to_string(), 1000);
    assert_eq!(client.call(&[b"SET", b"k", &value(0)]), b"+OK\r\n");
    let swap = |n| RespClient::encode(&[&b"SET"[..], b"k", &value(n), b"GET"]);
    client.send(&(1..=60_000).map(swap).collect::<Vec<_>>().concat()).unwrap();
    let (mut last_run, mut refused) = (0, 0);
    for n in 1..=60_000 {
        let reply = client.receive().unwrap();
        if reply.starts_with(b"-ERR not run: a pipeline of over 4 MiB each way") {
            refused += 1;
        } else {
            assert!(reply == RespClient::bulk(&value(last_run)), "reply {n}");
            last_run = n;
        }
    }
    assert!((1..56_000).contains(&refused), "{refused}");
    assert!(client.call(&[b"GET", b"k"]) == RespClient::bulk(&value(last_run)));
    assert!(server.process.peak_memory() - before < 30 * MIB as u64);
}

fn a_short_pipeline_is_not_refused_for_memory_that_others_hold(shell: Shell) {
    let (_site, server) = start(shell, "");
    server.client().put("k", value("k", 20_000));
    let uploads = [(); 4].map(|()| {
        let mut upload = server.client();
        let head = format!("PUT /u HTTP/1.1\r\nhost: h\r\ncontent-length: {}\r\n\r\n", 16 * MIB);
        upload.send(head.as_bytes()).unwrap();
        upload
    });
    let mut client = server.resp_client();
    client.send(&RespClient::encode(&["GET", "k"]).repeat(5_000)).unwrap();
    // Longer than a pipeline that is too long may stall.
    std::thread::sleep(std::time::Duration::from_secs(6));
    drop(uploads);
    let expected = RespClient::bulk(&value("k", 20_000));
    assert!((0..5_000).all(|_| client.receive().unwrap() == expected));
}

fn a_client_that_never_reads_is_dropped(shell: Shell) {
    let (_site, server) = start(shell, &limits("body_timeout_ms = 1000"));
    server.client().put("k", value("k", 20_000));
    let (mut client, before) = (server.resp_client(), server.process.peak_memory());
    let gets = RespClient::encode(&["GET", "k"]).repeat(10_000);
    eventually("it is dropped", || client.send(&gets).is_err());
    let grown = server.process.peak_memory() - before;
    assert!(grown < 20 * MIB as u64, "{grown}");
    eventually("its memory is free", || {
        server.metric("ragfs_upload_bytes") + server.metric("ragfs_download_bytes") == 0
    });
}

fn a_stalled_value_times_out(shell: Shell) {
    let (_site, server) = start(shell, &limits("body_timeout_ms = 100"));
    let (mut idle, mut stalled) = (server.resp_client(), server.resp_client());
    stalled.send(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1000000\r\nsome").unwrap();
    assert!(stalled.text().contains("body_timeout_ms") && stalled.is_closed());
    assert_eq!(idle.run("EXISTS k"), ":0");
}

fn large_values_wait_for_memory(shell: Shell) {
    let lines =
        "max_body_bytes = '1 MiB'\nmax_inflight_body_bytes = '1 MiB'\nbody_timeout_ms = 60000";
    let (_site, server) = start(shell, &limits(lines));
    thread::scope(|scope| {
        for key in ["a", "b", "c", "d"] {
            let (mut client, value) = (server.resp_client(), value(key, MIB));
            scope.spawn(move || {
                for _ in 0..3 {
                    assert_eq!(
                        client.call(&[b"SET", key.as_bytes(), &value, b"EX", b"999"]),
                        b"+OK\r\n"
                    );
                    assert!(client.call(&[b"GET", key.as_bytes()]) == RespClient::bulk(&value));
                }
            });
        }
    });
}

fn connections_are_limited(shell: Shell) {
    let (_site, server) = start(shell, &limits("max_connections = 1"));
    let mut first = server.resp_client();
    assert_eq!(first.run("PING"), "+PONG");
    assert_eq!(server.resp_client().text(), "-ERR max number of clients reached");
}

fn bad_input_ends_only_its_connection(shell: Shell) {
    let (_site, server) = start(shell, "");
    for bytes in
        [b"*1\r\n".repeat(100_000), vec![b'a'; 100_000], b"*1\r\n$4\r\nPINGPONG\r\n".into()]
    {
        let mut client = server.resp_client();
        client.send(&bytes).unwrap();
        assert!(client.text().starts_with("-ERR Protocol error: ") && client.is_closed());
    }
    assert_eq!(server.resp_client().run("PING"), "+PONG");
}

fn flushes_leave_room_for_large_writes(shell: Shell) {
    let (_site, server) = start(shell, "");
    let mut flushers = [(); 4].map(|()| server.resp_client());
    flushers.iter_mut().for_each(|it| it.send(&b"FLUSHALL\r\n".repeat(2000)).unwrap());
    let mut client = server.resp_client();
    for _ in 0..10 {
        assert_eq!(client.call(&[b"SET", b"k", &vec![0; 2_000_000]]), b"+OK\r\n");
    }
    assert!(flushers.iter_mut().all(|it| it.text() == "+OK"));
    assert!(server.metric("ragfs_resp_commands_total{command=\"flushall\"}") < 8000);
}
