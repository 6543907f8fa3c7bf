//! Three nodes, of which only the first has a RESP port.

use ragfs_verify::harness::{Cluster, RedisServer, RespClient, Shell, value};
use rustix::process::Signal;

use super::differential::compare;
use crate::{SMALL, eventually};

for_both_shells!(
    #[ignore = "needs redis-server"]
    three_nodes_agree_with_one_redis,
    large_values_are_forwarded_in_little_memory,
    an_owner_that_hangs_gives_misses_and_errors_and_no_wrong_reply,
    forwards_carry_the_token,
);

fn start(shell: Shell, config: &str) -> Cluster {
    let mut cluster = Cluster::new(shell, &format!("{SMALL}server.threads = 1\n{config}"));
    cluster.env.push(("TEST_TOKEN".into(), "sesame".into()));
    cluster.env.push(("RAGFS_CONFIG_SERVER_LISTEN_RESP_ADDR".into(), "127.0.0.1:0".into()));
    cluster.start_node(0);
    cluster.env.pop();
    (1..3).for_each(|node| cluster.start_node(node));
    cluster
}

fn three_nodes_agree_with_one_redis(shell: Shell) {
    let (redis, cluster) = (RedisServer::start(), start(shell, ""));
    cluster.wait_for_ring(3);
    for seed in 20..22 {
        compare(seed, &mut RespClient::connect(redis.addr), &mut cluster.node(0).resp_client(), 30);
    }
    let mut client = cluster.node(0).resp_client();
    for owner in 0..3 {
        let key = cluster.key_of(owner);
        assert_eq!(client.run(&format!("SET {key} {owner}")), "+OK");
        assert_eq!(cluster.get(owner, &key).unwrap(), owner.to_string().as_bytes());
    }
    assert!(cluster.node(0).metric("ragfs_resp_forwards_total") > 1000);
    assert_eq!(cluster.node(1).metric("ragfs_resp_forwards_total"), 0);
}

fn large_values_are_forwarded_in_little_memory(shell: Shell) {
    let cluster = start(shell, "");
    cluster.wait_for_ring(3);
    let (entry, [a, b]) = (cluster.node(0), [1, 2].map(|owner| cluster.key_of(owner)));
    let (mut client, large) = (entry.resp_client(), value("large", 1 << 20));
    assert_eq!(client.call(&[b"MSET", a.as_bytes(), &large, b.as_bytes(), &large]), b"+OK\r\n");

    let before = entry.process.peak_memory();
    let mget = RespClient::encode(&[vec!["MGET"], [&*a, &*b].repeat(50)].concat());
    client
        .send(&[mget, RespClient::encode(&[b"SET", a.as_bytes(), &large[1..]])].concat())
        .unwrap();
    assert_eq!(client.line().unwrap(), b"*100\r\n");
    assert!((0..100).all(|_| client.receive().unwrap() == RespClient::bulk(&large)));
    assert_eq!([client.text(), client.run(&format!("STRLEN {a}"))], ["+OK", ":1048575"]);
    let grown = entry.process.peak_memory() - before;
    assert!(grown < 20 << 20, "{grown}");
}

fn an_owner_that_hangs_gives_misses_and_errors_and_no_wrong_reply(shell: Shell) {
    let cluster = start(shell, "");
    cluster.wait_for_ring(3);
    let mut client = cluster.node(0).resp_client();
    let [own, hung, other] = [0, 1, 2].map(|owner| cluster.key_of(owner));
    assert_eq!(client.run(&format!("MSET {own} 0 {hung} 1 {other} 2")), "+OK");

    cluster.node(1).process.signal(Signal::STOP);
    eventually("it has stopped", || cluster.node(1).process.is_stopped());
    client.send(format!("MGET {own} {hung} {other}\nSET {hung} lost\n").as_bytes()).unwrap();
    assert_eq!(client.text(), "*3 $1 0 $-1 $1 2");
    assert!(client.text().starts_with(&format!("-ERR node {} did not answer", cluster.data(1))));
    assert_eq!(cluster.node(0).metric("ragfs_resp_failed_forwards_total"), 2);

    cluster.node(1).process.signal(Signal::CONT);
    cluster.wait_for_ring(3);
    eventually("a write gets through", || client.run(&format!("SET {hung} new")) == "+OK");
    // A miss is right if the ring is still settling.
    assert!(["$3 new", "$-1"].contains(&&*client.run(&format!("GET {hung}"))));
}

fn forwards_carry_the_token(shell: Shell) {
    let cluster = start(shell, "server.token_env = 'TEST_TOKEN'");
    let mut client = cluster.node(0).resp_client();
    assert_eq!(client.run("AUTH sesame"), "+OK");
    let pairs: String = (0..100).map(|n| format!(" {n} {n}")).collect();
    let mut has_all = || {
        client.run("FLUSHALL") == "+OK"
            && client.run(&format!("MSET{pairs}")) == "+OK"
            && client.run("DBSIZE") == ":100"
            && !client.run("INFO keyspace").contains("keys=100,")
    };
    eventually("other nodes hold some of the keys", &mut has_all);
}
