//! Conditional commands that race, on keys that are on disk.

use std::collections::HashSet;
use std::thread;

use ragfs_verify::harness::{RespClient, Server, Shell, value};

use super::{NO_RAM, restart, start};

for_both_shells!(
    one_client_wins_each_key,
    swaps_lose_no_value,
    a_new_expiry_never_brings_back_a_value_that_http_replaced,
);

const CLIENTS: usize = 4;
const KEYS: usize = 400;

/// Each client sends its command for every key at once. The replies are by client, then by key.
fn race(server: &Server, command: impl Fn(usize, usize) -> String + Sync) -> Vec<Vec<String>> {
    let run = |number, mut client: RespClient| {
        let lines: String = (0..KEYS).map(|key| command(number, key) + "\r\n").collect();
        client.send(lines.as_bytes()).unwrap();
        (0..KEYS).map(|_| client.text()).collect()
    };
    let clients: Vec<_> = (0..CLIENTS).map(|_| server.resp_client()).collect();
    thread::scope(|scope| {
        let threads =
            clients.into_iter().enumerate().map(|(n, it)| scope.spawn(move || run(n, it)));
        threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn one_client_wins_each_key(shell: Shell) {
    let (site, mut server) = start(shell, NO_RAM);
    let rounds = [
        ("SET {} old NX", "+OK"),
        ("EXPIRE {} 9999 NX", ":1"),
        ("PERSIST {}", ":1"),
        ("GETDEL {}", "$3 old"),
        ("SETNX {} old", ":1"),
        ("SET {} new XX GET", "$3 old"),
        ("DEL {}", ":1"),
    ];
    for (command, won) in rounds {
        let replies = race(&server, |_, key| command.replace("{}", &key.to_string()));
        for key in 0..KEYS {
            let winners = replies.iter().filter(|replies| replies[key] == won).count();
            assert_eq!(winners, 1, "{command} on {key}");
        }
        server = restart(&site, server);
    }
}

fn swaps_lose_no_value(shell: Shell) {
    let (_site, server) = start(shell, NO_RAM);
    let replies = race(&server, |client, n| format!("SET k {client}.{n} GET KEEPTTL"));
    let mut seen: HashSet<_> = replies.into_iter().flatten().collect();
    seen.insert(server.resp_client().run("GET k"));
    assert!(seen.iter().all(|reply| reply.starts_with('$')));
    assert_eq!(seen.len(), CLIENTS * KEYS + 1);
}

fn a_new_expiry_never_brings_back_a_value_that_http_replaced(shell: Shell) {
    let (_site, server) = start(shell, NO_RAM);
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut http = server.client();
            for n in 0..200 {
                // Some are so large that they go into the log in pieces.
                let value = value(&n.to_string(), [100, 300_000][n % 2]);
                http.put("k", &value);
                assert!(http.get("k") == Some(value), "put {n}");
            }
        });
        let mut client = server.resp_client();
        while !writer.is_finished() {
            assert!(client.run("EXPIRE k 9999").starts_with(':'));
        }
    });
}
