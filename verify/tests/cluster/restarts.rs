//! What is kept, and what is dropped, when nodes stop and start.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use ragfs_verify::harness::{Client, Cluster, Shell, eventually};

use crate::{SMALL, hits, keys, put_all, status};

#[test]
fn a_restart_of_one_node_or_of_all_is_warm_under_glommio() {
    let mut cluster = Cluster::start(Shell::Glommio, 3, SMALL);
    put_all(&cluster, 0, "v1");
    let id = cluster.id(1);
    cluster.stop(1);
    eventually("it is suspect", || status(&cluster, 0, &id).unwrap() == "suspect");
    assert!(cluster.members(0).iter().all(|member| member["vnodes"][63].is_u64()));
    cluster.start_node(1);
    cluster.wait_for_ring(3);
    eventually("contact clears suspicion", || status(&cluster, 0, &id).unwrap() == "alive");
    assert_eq!(hits(&cluster, 0, "v1").len(), keys().count());

    (0..3).for_each(|node| cluster.kill(node));
    cluster.start_node(2);
    cluster.start_node(1);
    assert_eq!(cluster.request(1, "PUT", "/key", &[]).status, 503);
    cluster.start_node(0);
    cluster.wait_for_ring(3);
    assert_eq!(hits(&cluster, 2, "v1").len(), keys().count());
    let incarnation = || cluster.members(2).into_iter().find(|member| member["node_id"] == id);
    eventually("its starts are counted", || incarnation().unwrap()["incarnation"] == 2);
}

#[test]
fn a_key_deleted_while_its_owner_is_away_stays_deleted() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    put_all(&cluster, 0, "v1");
    let (key, id) = (cluster.key_of(2), cluster.id(2));
    let kept = Vec::from_iter(keys().filter(|key| cluster.owner(0, key) != 2));
    let stopped = Instant::now();
    cluster.stop(2);
    eventually("a peer takes the delete", || {
        Client::follow(cluster.data(0), "DELETE", &format!("/{key}"), &[])
            .is_ok_and(|r| r.status == 204)
    });
    assert!(stopped.elapsed() >= Duration::from_secs(5), "it had no grace");
    assert_eq!(status(&cluster, 0, &id).unwrap(), "dead");

    // One that restarts meanwhile can't hear from all, and is vouched for.
    cluster.stop(1);
    cluster.start_node(1);
    cluster.wait_for_ring(2);
    assert_eq!(hits(&cluster, 0, "v1"), kept);

    cluster.start_node(2);
    assert_eq!(cluster.get(2, &key), None);
    cluster.wait_for_ring(3);
    assert_eq!((cluster.owner(0, &key), hits(&cluster, 0, "v1")), (2, kept));
}

#[test]
fn the_last_survivor_serves_and_a_node_that_missed_it_starts_cold() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    put_all(&cluster, 0, "v1");
    let own = Vec::from_iter(keys().filter(|key| cluster.owner(2, key) == 2));
    cluster.kill(0);
    cluster.kill(1);
    cluster.wait_for_ring(1);
    assert_eq!(hits(&cluster, 2, "v1"), own);
    put_all(&cluster, 2, "v2");

    cluster.stop(2);
    cluster.start_node(0);
    cluster.start_node(1);
    assert_eq!(hits(&cluster, 0, "none").len(), 0);
    cluster.wait_for_ring(2);
    assert_eq!(hits(&cluster, 0, "none").len(), 0);
    put_all(&cluster, 0, "v3");
    cluster.start_node(2);
    cluster.wait_for_ring(3);
    assert!(!hits(&cluster, 2, "v3").is_empty());
}

#[test]
fn a_write_whose_key_changes_hands_during_its_upload_is_not_acknowledged() {
    let mut cluster = Cluster::start(Shell::Tokio, 1, SMALL);
    let mut uploads = Vec::from_iter(keys().take(40).map(|key| {
        let request = Client::encode("PUT", &format!("/{key}"), b"late");
        let mut client = cluster.node(0).client();
        client.send(&request[..request.len() - 1]).unwrap();
        (key, client)
    }));
    cluster.start_node(1);
    cluster.wait_for_ring(2);
    for (key, client) in &mut uploads {
        let status = client.send(b"e").and_then(|()| client.receive()).unwrap().status;
        assert_eq!(status, if cluster.owner(0, key) == 0 { 201 } else { 307 });
    }
}

/// The packets for a stopped node's port are kept, and delivered after it has restarted many times.
#[test]
fn late_news_of_a_death_does_not_outrank_a_restart() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    let id = cluster.id(2);
    cluster.kill(2);
    let trap = UdpSocket::bind(cluster.ctrl(2)).unwrap();
    eventually("it is dead", || (0..2).all(|node| status(&cluster, node, &id).unwrap() == "dead"));
    trap.set_nonblocking(true).unwrap();
    let mut datagram = [0; 4096];
    let old_news =
        std::iter::from_fn(|| trap.recv(&mut datagram).ok().map(|len| datagram[..len].to_vec()));
    let old_news = Vec::from_iter(old_news);
    assert!(old_news.len() > 10);
    drop(trap);

    cluster.start_node(2);
    for node in [2, 2, 2, 0, 1, 2] {
        cluster.stop(node);
        cluster.start_node(node);
    }
    cluster.wait_for_ring(3);
    put_all(&cluster, 1, "v1");
    // With the others paused, a node that has just started has nothing newer to reject them by.
    cluster.stop(2);
    (0..2).for_each(|node| cluster.node(node).process.pause());
    cluster.start_node(2);
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (node, datagram) in (0..3).flat_map(|node| old_news.iter().map(move |news| (node, news))) {
        socket.send_to(datagram, cluster.ctrl(node)).unwrap();
    }
    (0..2).for_each(|node| cluster.node(node).process.resume());
    cluster.wait_for_ring(3);
    for node in 0..3 {
        let all_alive = || cluster.members(node).iter().all(|member| member["status"] == "alive");
        eventually("all agree on three live members", all_alive);
        assert_eq!(hits(&cluster, node, "v1").len(), keys().count());
    }
}
