//! Pauses, kills, a join and a rolling restart, under clients that check every read.

use std::time::Duration;

use ragfs_verify::harness::{Client, Cluster, Shell};

use crate::history::Clients;
use crate::{SMALL, keys};

#[test]
fn no_read_is_stale_through_a_pause_under_glommio() {
    let cluster = Cluster::start(Shell::Glommio, 3, SMALL);
    let key = cluster.key_of(1);
    cluster.put(1, &key, "old");
    Clients::during((0..3).map(|node| cluster.data(node)).collect(), |clients| {
        clients.wait_for_progress();
        let mut waiting = cluster.node(1).client();
        cluster.node(1).process.pause();
        cluster.wait_for_ring_at(&[0, 2], 2);
        clients.wait_for_progress();

        // This is the first thing that it sees when it wakes.
        cluster.put(0, &key, "new");
        waiting.send(&Client::encode("GET", &format!("/{key}"), &[])).unwrap();
        cluster.node(1).process.resume();
        assert_ne!(waiting.receive().unwrap().text(), "old");
        cluster.wait_for_ring(3);
        assert_eq!(cluster.get(1, &key), None);
        clients.wait_for_progress();
    });
}

#[test]
fn no_read_is_stale_through_a_kill_a_join_and_a_rolling_restart() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    Clients::during((0..4).map(|node| cluster.data(node)).collect(), |clients| {
        clients.wait_for_progress();
        cluster.kill(0);
        clients.wait_for_progress();
        cluster.start_node(0);
        cluster.start_node(3);
        cluster.wait_for_ring(4);
        clients.wait_for_progress();
        for node in 0..4 {
            if node % 2 == 0 {
                cluster.stop(node)
            } else {
                cluster.kill(node)
            }
            cluster.start_node(node);
            clients.wait_for_progress();
        }
        cluster.kill(3);
        clients.wait_for_progress();
    });
}

#[test]
fn a_paused_node_that_wakes_as_the_last_survivor_has_dropped_everything() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    let key = cluster.key_of(2);
    cluster.put(2, &key, "old");
    cluster.node(2).process.pause();
    cluster.wait_for_ring_at(&[0, 1], 2);
    cluster.put(0, &key, "new");
    cluster.kill(0);
    cluster.kill(1);
    cluster.node(2).process.resume();
    assert_eq!(cluster.get(2, &key), None);
    cluster.wait_for_ring(1);
    assert_eq!(cluster.get(2, &key), None);
    cluster.put(2, &key, "newer");
}

/// Its clients give up while the owner is paused, and then write newer values.
fn an_abandoned_write_does_not_land_over_a_newer_one(shell: Shell, is_taken_for_dead: bool) {
    let config = format!("{SMALL}server.listen_resp_addr = '127.0.0.1:0'");
    let cluster = Cluster::start(shell, 3, &config);
    let keys = Vec::from_iter(keys().filter(|key| cluster.owner(0, key) == 1).take(3));
    keys.iter().for_each(|key| cluster.put(1, key, "kept"));
    let (mut lingering, resp) = (cluster.node(1).client(), cluster.node(1).resp.unwrap());
    cluster.node(1).process.pause();
    let old_put = |key: &str| Client::encode("PUT", &format!("/{key}"), b"old");
    cluster.node(1).client().send(&old_put(&keys[0])).unwrap();
    Client::connect(resp).send(format!("SET {} old\r\n", keys[1]).as_bytes()).unwrap();
    if is_taken_for_dead {
        // This client never closes its connection.
        lingering.send(&old_put(&keys[2])).unwrap();
        cluster.wait_for_ring_at(&[0, 2], 2);
        keys.iter().for_each(|key| cluster.put(0, key, "new"));
    } else {
        std::thread::sleep(Duration::from_millis(1500));
    }
    cluster.node(1).process.resume();
    cluster.wait_for_ring(3);
    for key in &keys {
        assert_ne!(cluster.get(0, key), Some("old".into()), "{key}");
    }
}

#[test]
fn an_abandoned_write_is_dropped_after_a_short_pause_under_glommio() {
    an_abandoned_write_does_not_land_over_a_newer_one(Shell::Glommio, false);
}

#[test]
fn an_abandoned_write_is_dropped_after_a_long_pause() {
    an_abandoned_write_does_not_land_over_a_newer_one(Shell::Tokio, true);
}
