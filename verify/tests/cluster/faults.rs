//! Pauses, kills, a join and a rolling restart, under clients that check every read.

use ragfs_verify::harness::{Client, Cluster, Shell};

use crate::SMALL;
use crate::history::History;

#[test]
fn no_read_is_stale_through_a_pause() {
    let cluster = Cluster::start(Shell::Glommio, 3, SMALL);
    let key = cluster.key_of(1);
    cluster.put(1, &key, "old");
    History::during((0..3).map(|node| cluster.data(node)).collect(), |history| {
        history.wait_for_progress();
        let mut waiting = cluster.node(1).client();
        cluster.node(1).process.pause();
        cluster.wait_for_ring_at(&[0, 2], 2);
        history.wait_for_progress();

        // This is the first thing that it sees when it wakes.
        cluster.put(0, &key, "new");
        waiting.send(&Client::encode("GET", &format!("/{key}"), &[])).unwrap();
        cluster.node(1).process.resume();
        assert_ne!(waiting.receive().unwrap().text(), "old");
        cluster.wait_for_ring(3);
        assert_eq!(cluster.get(1, &key), None);
        history.wait_for_progress();
    });
}

#[test]
fn no_read_is_stale_through_a_kill_a_join_and_a_rolling_restart() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    History::during((0..4).map(|node| cluster.data(node)).collect(), |history| {
        history.wait_for_progress();
        cluster.kill(0);
        history.wait_for_progress();
        cluster.start_node(0);
        cluster.start_node(3);
        cluster.wait_for_ring(4);
        history.wait_for_progress();
        for node in 0..4 {
            if node % 2 == 0 {
                cluster.stop(node)
            } else {
                cluster.kill(node)
            }
            cluster.start_node(node);
            history.wait_for_progress();
        }
        cluster.kill(3);
        history.wait_for_progress();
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
