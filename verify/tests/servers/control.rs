//! The control port.

use ragfs_verify::harness::{Client, Server, Shell, Site};
use serde_json::Value;

use crate::SMALL;

for_both_shells!(it_describes_the_node, metrics_count_what_happened);

fn json(server: &Server, path: &str) -> Value {
    let response = Client::connect(server.ctrl).request("GET", path, &[]);
    assert_eq!(response.header("content-type"), Some("application/json; charset=utf-8"));
    serde_json::from_slice(&response.body).unwrap()
}

fn it_describes_the_node(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    let status = |method, path| Client::connect(server.ctrl).request(method, path, &[]).status;
    assert_eq!(
        [status("GET", "/health"), status("PUT", "/health"), status("GET", "/key")],
        [200, 405, 404]
    );

    let version = json(&server, "/version");
    assert_eq!(version["version"], env!("CARGO_PKG_VERSION"));
    assert!(version["clean"].is_boolean() && version.as_object().unwrap().len() == 9);

    let member = json(&server, "/members")["members"][0].take();
    assert_eq!(member["advertise_data_url"], format!("http://{}/", server.data));
    assert_eq!(member["advertise_ctrl_url"], format!("http://{}/", server.ctrl));
    assert_eq!(
        (&member["status"], &member["cluster_id"]),
        (&"alive".into(), &"percas-cluster".into())
    );
    assert_eq!(member["vnodes"].as_array().unwrap().len(), 64);
    server.stop();
    let again = json(&site.start(), "/members")["members"][0].take();
    assert_eq!((&again["node_id"], &again["incarnation"]), (&member["node_id"], &1.into()));
}

fn metrics_count_what_happened(shell: Shell) {
    let site = Site::new(shell, &format!("{SMALL}server.threads = 3"));
    let server = site.start();
    let mut clients: Vec<_> = (0..6).map(|_| server.client()).collect();
    for (n, client) in clients.iter_mut().enumerate() {
        client.put(&n.to_string(), "value");
        assert!(client.get("0").is_some() && client.get("absent").is_none());
    }
    for series in [
        "ragfs_requests_total{operation=\"put\",status=\"201\"}",
        "ragfs_requests_total{operation=\"get\",status=\"404\"}",
        "ragfs_request_duration_seconds_bucket{le=\"+Inf\",operation=\"put\"}",
        "ragfs_connections",
        "ragfs_store_entries",
        "ragfs_store_ram_hits_total",
        "ragfs_store_misses_total",
    ] {
        assert_eq!(server.metric(series), 6, "{series}");
    }
}
