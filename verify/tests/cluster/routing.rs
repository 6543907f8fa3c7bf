//! Redirects, `/members` and the token.

use std::time::Duration;

use ragfs_core::cluster::{Ring, position};
use ragfs_verify::harness::{Client, Cluster, Shell, eventually};

use crate::{SMALL, hits, keys, put_all};

fn any_node_leads_to_the_owner(shell: Shell) {
    let cluster = Cluster::start(shell, 3, SMALL);
    put_all(&cluster, 1, "v1");
    (0..3).for_each(|node| assert_eq!(hits(&cluster, node, "v1").len(), keys().count()));

    let members = cluster.members(2);
    assert!(members.is_sorted_by_key(|member| member["node_id"].as_str()));
    let vnodes = members.iter().flat_map(|member| {
        assert_eq!(member["status"], "alive");
        member["heartbeat"].as_str().unwrap().strip_suffix('Z').unwrap();
        let url = member["advertise_data_url"].as_str().unwrap();
        member["vnodes"]
            .as_array()
            .unwrap()
            .iter()
            .map(move |at| (at.as_u64().unwrap() as u32, url))
    });
    let ring = Ring::from_iter(vnodes);
    for key in keys() {
        let listed = ring.owner(position(key.as_bytes())).unwrap();
        assert_eq!(*listed, format!("http://{}/", cluster.data(cluster.owner(0, &key))));
    }

    let (key, mut client) = (cluster.key_of(1), cluster.node(0).client());
    let response = client.request("POST", &format!("/{key}?dropped"), &[]);
    assert_eq!(response.redirect(), Some((cluster.data(1), format!("/{key}").as_str())));
    assert_eq!(response.text(), "307 Temporary Redirect");
    let target = format!("/v1/cache?key={key}&ttl=60");
    let response = client.request("PUT", &target, b"value");
    assert_eq!(response.redirect(), Some((cluster.data(1), target.as_str())));

    // More than the upload buffers hold, so the redirect comes before the body has been read.
    let large = vec![7; 1_500_000];
    cluster.put(0, &key, &large);
    assert_eq!(cluster.get(2, &key), Some(large));
}

#[test]
fn any_node_leads_to_the_owner_under_tokio() {
    any_node_leads_to_the_owner(Shell::Tokio);
}

#[test]
fn any_node_leads_to_the_owner_under_glommio() {
    any_node_leads_to_the_owner(Shell::Glommio);
}

#[test]
fn a_redirect_keeps_the_key_for_a_client_that_parses_it() {
    let cluster = Cluster::start(Shell::Tokio, 2, SMALL);
    for (target, key) in [
        ("/a/../b", "a/../b"),
        ("/a/%2e%2E/c/.", "a/../c/."),
        ("/a\\b", "a\\b"),
        ("//a//b/", "/a//b/"),
        ("/a+b%20c%2541%zz", "a+b c%41%zz"),
        ("/%D0%BA%3F%23", "к?#"),
        ("/", ""),
        ("/v1/cache?key=..%2F%5C+%2B%23", "../\\ +#"),
    ] {
        let put = |node| Client::connect(cluster.data(node)).request("PUT", target, b"");
        let redirect =
            [put(0), put(1)].into_iter().find(|response| response.status == 307).unwrap();
        let url = url::Url::parse(redirect.header("location").unwrap()).unwrap();
        let parsed = &url[url::Position::BeforePath..];
        assert_eq!(cluster.request(0, "PUT", parsed, key.as_bytes()).status, 201);
        let exact = String::from_iter(url::form_urlencoded::byte_serialize(key.as_bytes()));
        assert_eq!(cluster.request(1, "GET", &format!("/v1/cache?key={exact}"), &[]).text(), key);
    }
}

#[test]
fn a_token_guards_both_ports_and_the_gossip() {
    let mut cluster = Cluster::new(Shell::Tokio, &format!("{SMALL}server.token_env = 'TOKEN'"));
    for (node, token) in ["right", "right", "wrong"].into_iter().enumerate() {
        cluster.env.push(("TOKEN".into(), token.into()));
        cluster.start_node(node);
    }
    let ask = |addr, line: &str, token: &str| {
        let mut client = Client::connect(addr);
        let head = format!("{line} HTTP/1.1\r\nhost: x\r\nauthorization: bearer {token}\r\n\r\n");
        client.send(head.as_bytes()).and_then(|()| client.receive()).unwrap()
    };
    let members = || ask(cluster.ctrl(1), "GET /members", "right").text();
    eventually("node 1 has joined", || members().matches("node_id").count() == 2);
    eventually("node 0 has complained", || cluster.node(0).log().contains("has another token"));
    assert_eq!(members().matches("node_id").count(), 2);
    assert_eq!(ask(cluster.data(2), "PUT /key", "wrong").status, 503);

    for line in ["GET /key", "PUT /key", "DELETE /v1/cache?key=a", "POST /key"] {
        let response = ask(cluster.data(0), line, "wrong");
        assert_eq!((response.status, response.header("www-authenticate")), (401, Some("Bearer")));
        assert_ne!(ask(cluster.data(0), line, "right").status, 401);
    }
    for path in ["/members", "/status", "/version", "/metrics", "/members/1", "/absent"] {
        assert_eq!(Client::connect(cluster.ctrl(0)).request("GET", path, &[]).status, 401);
    }
    assert_eq!(Client::connect(cluster.ctrl(0)).request("GET", "/health", &[]).status, 200);
    assert!(!cluster.node(0).log().contains("right"));
}

#[test]
fn an_idle_node_uses_next_to_no_cpu() {
    let cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    let before = cluster.node(1).process.cpu_time();
    std::thread::sleep(Duration::from_secs(3));
    // It is CPU time, which a busy machine doesn't stretch. A loop that spins would take seconds.
    assert!(cluster.node(1).process.cpu_time() - before < Duration::from_millis(100));
}
