//! Our client, its commands and the published `percas-client`, against three real nodes.

use ragfs_client::{Bytes, Client, Error, Liveness};
use ragfs_verify::harness::{Cluster, Shell, clean_output_of};
use serde_json::Value;

use crate::commands::{assert_fails, command};
use crate::{SMALL, TOKEN, awkward_keys, eventually, patient, run, url};

fn keys() -> Vec<String> {
    (0..100).map(|n| format!("some/key-{n}")).collect()
}

fn redirects(cluster: &Cluster) -> u64 {
    let series = r#"ragfs_requests_total{operation="get",status="307"}"#;
    cluster.running().into_iter().map(|node| cluster.node(node).metric(series)).sum()
}

/// Sets each key to itself and `version`, once its node takes writes.
async fn put_all(client: &Client, keys: &[String], version: &str) {
    for key in keys {
        eventually("a put succeeds", async || client.put(key, key.clone() + version).await.is_ok())
            .await;
    }
}

fn values(keys: &[String], version: &str) -> Result<Vec<Option<Bytes>>, Error> {
    Ok(keys.iter().map(|key| Some((key.clone() + version).into())).collect())
}

#[test]
fn keys_go_straight_to_their_owners_and_outlive_the_configured_node() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    let client = patient().data_url(url(cluster.data(1))).control_url(url(cluster.ctrl(1)));
    let (client, keys) = (client.build().unwrap(), [keys(), awkward_keys()].concat());
    let runtime = crate::runtime();
    runtime.block_on(put_all(&client, &keys, "old"));
    let before = redirects(&cluster);
    assert_eq!(runtime.block_on(client.get_many(&keys)), values(&keys, "old"));
    assert_eq!(redirects(&cluster), before);
    cluster.get(0, &cluster.key_of(2));
    assert!(redirects(&cluster) > before, "redirects are counted");

    cluster.kill(1);
    runtime.block_on(put_all(&client, &keys, "new"));
    cluster.wait_for_ring(2);
    assert_eq!(runtime.block_on(client.get_many(&keys)), values(&keys, "new"));
    let members = runtime.block_on(client.status()).unwrap();
    let dead = members.iter().find(|member| member.data_url == url(cluster.data(1))).unwrap();
    assert_eq!((dead.liveness, dead.share, &dead.status), (Liveness::Dead, 0.0, &None));
}

#[test]
fn a_data_url_and_a_token_are_enough() {
    let mut cluster = Cluster::new(Shell::Tokio, &format!("{SMALL}server.token_env = 'SECRET'"));
    cluster.env.push(("SECRET".into(), TOKEN.into()));
    (0..3).for_each(|node| cluster.start_node(node));
    let with_token = || patient().token(TOKEN);
    let (keys, data) = (keys(), url(cluster.data(2)));
    run(async {
        for node in 0..3 {
            let operator = with_token().control_url(url(cluster.ctrl(node))).build().unwrap();
            eventually("three nodes have keys", async || {
                let members = operator.status().await.unwrap();
                members.iter().filter(|member| member.share > 0.0).count() == 3
            })
            .await;
        }
        put_all(&with_token().data_url(&data).build().unwrap(), &keys, "1").await;
        let reader = with_token().data_url(&data).build().unwrap();
        assert_eq!(reader.get_many(&keys).await, values(&keys, "1"));
        let stranger = patient().token("other").data_url(&data).build().unwrap();
        assert_eq!(stranger.get("key").await, Err(Error::Unauthorized));
    });
}

#[test]
fn status_shows_every_member_until_a_stopped_one_is_removed() {
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    let (key, id) = (cluster.key_of(2), cluster.id(2));
    let ragfs = |cluster: &Cluster, words: &str| command(&cluster.sites[0], cluster.node(0), words);
    let members = |cluster: &Cluster| {
        let page: Value = clean_output_of(&mut ragfs(cluster, "status --json")).parse().unwrap();
        page["members"].as_array().unwrap().clone()
    };
    clean_output_of(&mut ragfs(&cluster, &format!("put {key}")));
    assert_eq!(cluster.get(2, &key), Some(Vec::new()));
    let all = members(&cluster);
    assert_eq!(all.iter().map(|member| member["share"].as_f64().unwrap()).sum::<f64>(), 1.0);
    let owner = all.iter().find(|member| member["node_id"] == id).unwrap();
    assert_eq!([&owner["entries"], &owner["hits"]], [1, 1]);
    assert_eq!(clean_output_of(&mut ragfs(&cluster, "status")).lines().count(), 4);

    assert_fails(&mut ragfs(&cluster, &format!("remove {id}")), "stop it first");
    cluster.stop(2);
    cluster.wait_for_ring(2);
    assert_eq!(clean_output_of(&mut ragfs(&cluster, &format!("remove {}", id.to_uppercase()))), "");
    run(eventually("it is gone", async || members(&cluster).len() == 2));
}

#[test]
fn percas_client_works_before_and_after_a_node_dies() {
    async fn passes(client: &percas_client::Client, version: &str) {
        for key in keys() {
            client.put(&key, version.as_bytes()).await.unwrap();
            assert_eq!(client.get(&key).await.unwrap().unwrap(), version.as_bytes());
            client.delete(&key).await.unwrap();
            assert_eq!(client.get(&key).await.unwrap(), None);
            client.put_owned(&key, version.to_owned()).await.unwrap();
        }
        assert_eq!(client.version().await.unwrap().version, env!("CARGO_PKG_VERSION"));
    }
    let mut cluster = Cluster::start(Shell::Tokio, 3, SMALL);
    let client = percas_client::ClientBuilder::new(url(cluster.data(0)), url(cluster.ctrl(0)));
    let (client, runtime) = (client.build().unwrap(), crate::runtime());
    runtime.block_on(passes(&client, "old"));
    assert_eq!(redirects(&cluster), 0, "it routes as the nodes do");

    let orphan = cluster.key_of(2);
    cluster.kill(2);
    cluster.wait_for_ring(2);
    runtime.block_on(async {
        // It keeps its table for ten seconds, whatever happens.
        eventually("it leaves the dead node", async || client.put(&orphan, b"").await.is_ok())
            .await;
        passes(&client, "new").await;
    });
}
