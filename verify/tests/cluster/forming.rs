//! How nodes become a cluster, and how one leaves it.

use std::net::UdpSocket;
use std::path::Path;

use ragfs_verify::harness::{Client, Cluster, Server, Shell, Site, eventually};

use crate::{SMALL, hits, keys, put_all, status};

const PEERS: &str = "RAGFS_CONFIG_SERVER_INITIAL_PEERS";

#[test]
fn nodes_wait_for_their_first_peer_under_glommio() {
    let mut cluster = Cluster::new(Shell::Glommio, SMALL);
    cluster.start_node(2);
    cluster.start_node(1);
    let refusal = cluster.request(2, "PUT", "/key", b"value");
    assert_eq!((refusal.status, refusal.header("retry-after")), (503, Some("1")));
    assert!(refusal.text().contains("no initial peer has admitted it"), "{}", refusal.text());
    assert_eq!(cluster.get(2, "key"), None);

    cluster.start_node(0);
    cluster.wait_for_ring(3);
    put_all(&cluster, 2, "v1");
    assert_eq!(hits(&cluster, 0, "v1").len(), keys().count());
}

#[test]
fn a_peer_may_be_a_host_name_and_a_node_may_listen_on_a_wildcard() {
    let sites = [(); 2].map(|()| Site::new(Shell::Tokio, SMALL));
    let first = sites[0].start();
    let mut command = sites[1].command();
    command.env(PEERS, format!("http://localhost:{}", first.ctrl.port()));
    command.env("RAGFS_CONFIG_SERVER_ADVERTISE_DATA_ADDR", "0.0.0.0:1");
    let second = Server::start(&mut command).unwrap();
    let members = || Client::connect(first.ctrl).request("GET", "/members", &[]).text();
    eventually("it has joined", || members().contains(&format!("http://{}/", second.ctrl)));
    assert!(members().contains("\"http://127.0.0.1:1/\""), "{}", members());
}

#[test]
fn a_join_moves_only_the_newcomers_keys() {
    let mut cluster = Cluster::start(Shell::Tokio, 2, SMALL);
    put_all(&cluster, 0, "v1");
    cluster.start_node(2);
    cluster.wait_for_ring(3);
    let stayed = Vec::from_iter(keys().filter(|key| cluster.owner(0, key) != 2));
    assert_eq!(hits(&cluster, 1, "v1"), stayed);
    assert!(stayed.len() < keys().count());

    // The old owners still have v1 on disk when the keys come back to them.
    put_all(&cluster, 0, "v2");
    let id = cluster.id(2);
    let remove = |cluster: &Cluster, id: &str| {
        Client::connect(cluster.ctrl(0)).request("DELETE", &format!("/members/{id}"), &[]).status
    };
    assert_eq!([&id, &cluster.id(0), "x"].map(|id| remove(&cluster, id)), [409, 409, 400]);
    assert_eq!(remove(&cluster, "01234567-89ab-7def-8123-456789abcdef"), 404);
    cluster.stop(2);
    assert_eq!(remove(&cluster, &id), 204);
    cluster.wait_for_ring(2);
    assert_eq!((status(&cluster, 1, &id), hits(&cluster, 1, "v2")), (None, stayed));

    cluster.start_node(2);
    let fence = || cluster.json(2, "/status")["fenced"].to_string();
    eventually("it knows that it is out", || fence().contains("removed"));
    assert!(status(&cluster, 2, &id).is_some());
    assert_eq!((cluster.members(0).len(), hits(&cluster, 2, "v2").len()), (2, 0));
}

#[test]
fn a_node_of_another_cluster_is_refused() {
    let mut cluster = Cluster::start(Shell::Tokio, 1, SMALL);
    cluster.env.push(("RAGFS_CONFIG_SERVER_CLUSTER_ID".into(), "other\n".into()));
    cluster.start_node(1);
    for (node, said) in [(0, r#"cluster_id "other\n""#), (1, r#"cluster_id "percas-cluster""#)] {
        eventually("both have said why", || cluster.node(node).log().contains(said));
        assert_eq!(cluster.members(node).len(), 1);
    }
    assert_eq!(cluster.request(1, "PUT", "/key", &[]).status, 503);

    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for len in [0, 31, 32, 60_000] {
        socket.send_to(&vec![0xff; len], cluster.ctrl(0)).unwrap();
    }
    eventually("the noise is noticed", || cluster.node(0).log().contains("not a ragfs node"));
    cluster.put(0, "key", "value");
}

#[test]
fn rings_that_have_both_served_drop_everything_when_they_meet() {
    let mut cluster = Cluster::new(Shell::Tokio, SMALL);
    let peers = cluster.env.pop().unwrap();
    for node in 0..2 {
        cluster.start_node(node);
        put_all(&cluster, node, &format!("alone at {node}"));
    }
    cluster.stop(1);
    cluster.env.push(peers);
    cluster.start_node(1);
    cluster.wait_for_ring(2);
    assert_eq!(hits(&cluster, 0, "none"), [""; 0]);
}

#[test]
fn a_first_peer_that_has_lost_its_identity_rejoins_and_the_others_stay_warm() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    put_all(&cluster, 0, "v1");
    let (old, owners) = (cluster.id(0), Vec::from_iter(keys().map(|key| cluster.owner(0, &key))));
    cluster.kill(0);
    std::fs::remove_file(cluster.sites[0].path().join(".ragfs/node.json")).unwrap();
    cluster.start_node(0);
    eventually("its old id is dead", || status(&cluster, 1, &old).unwrap() == "dead");
    cluster.wait_for_ring(3);
    let stayed = keys().zip(owners).filter(|(key, was)| *was != 0 && cluster.owner(1, key) == *was);
    assert_eq!(hits(&cluster, 0, "v1"), Vec::from_iter(stayed.map(|(key, _)| key)));
}

#[test]
fn the_dev_configs_form_a_cluster() {
    let dev = Path::new(env!("CARGO_MANIFEST_DIR")).join("../dev");
    let read = |name: &str| std::fs::read_to_string(dev.join(name)).unwrap();
    let alone = Site::new(Shell::Tokio, &read("standalone/config.toml"));
    alone.start().client().put("key", "value");

    // The same files on a loopback address of the test's own, where their ports are free.
    let ip = Cluster::new(Shell::Tokio, "").data(0).ip().to_string();
    let sites = [2, 0, 1].map(|node| {
        let config = read(&format!("cluster/config-{node}.toml"));
        Site::new(Shell::Tokio, &config.replace("127.0.0.1:765", &format!("{ip}:2765")))
    });
    let nodes = sites.each_ref().map(|site| {
        let mut command = site.command();
        command.env_remove("RAGFS_CONFIG_SERVER_LISTEN_DATA_ADDR");
        Server::start(command.env_remove("RAGFS_CONFIG_SERVER_LISTEN_CTRL_ADDR")).unwrap()
    });
    assert_eq!(nodes.each_ref().map(|node| node.data.port()), [27658, 27654, 27656]);
    let follow = |node: &Server, method| Client::follow(node.data, method, "/key", b"v").unwrap();
    eventually("a put through one is read through each", || {
        follow(&nodes[0], "PUT");
        nodes.iter().all(|node| follow(node, "GET").text() == "v")
    });
}
