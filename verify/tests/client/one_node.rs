//! Keys, values and limits, against one real node.

use std::time::{Duration, Instant};

use ragfs_client::{Bytes, Error};
use ragfs_verify::harness::{Shell, Site, value};

use crate::{SMALL, awkward_keys, eventually, patient, run, url};

#[test]
fn keys_and_values_are_exact_with_either_url_or_both() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    let (data, control, keys) = (url(server.data), url(server.ctrl), awkward_keys());
    let bytes = |n: usize| Bytes::from(value("exact", n.pow(5))).slice(..n.pow(5));
    let values: Vec<_> = (0..keys.len()).map(|n| Some(bytes(n))).collect();
    for settings in [
        patient().data_url(&data),
        patient().control_url(&control),
        patient().data_url(&data).control_url(&control),
    ] {
        let client = settings.build().unwrap();
        run(async {
            for (n, key) in keys.iter().enumerate() {
                assert_eq!(client.get(key).await, Ok(None), "{key:?}");
                client.put(key, bytes(n)).await.unwrap();
            }
            assert!(client.get_many(&keys).await.unwrap() == values);
            assert_eq!(server.client().get("a%20b").map(Bytes::from), values[10]);
            for key in &keys {
                client.delete(key).await.unwrap();
            }
        });
    }
}

#[test]
fn a_value_expires() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    let client = patient().data_url(url(server.data)).build().unwrap();
    run(async {
        let put = |key, millis| client.put_with_ttl(key, "value", Duration::from_millis(millis));
        let began = Instant::now();
        put("brief", 1500).await.and(put("lasting", u64::MAX).await).unwrap();
        assert!(matches!(put("lasting", 999).await, Err(Error::Invalid(_))));
        eventually("it expires", async || client.get("brief").await == Ok(None)).await;
        assert!(began.elapsed() > Duration::from_millis(900));
        assert_eq!(client.get("lasting").await, Ok(Some("value".into())));
    });
}

#[test]
fn what_is_too_large_is_refused_and_the_old_value_stays() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    let client = patient().data_url(url(server.data)).build().unwrap();
    run(async {
        client.put("key", "old").await.unwrap();
        for len in [3 << 20, 40 << 20] {
            let outcome = client.put("key", vec![0; len]).await;
            assert!(matches!(outcome, Err(Error::TooLarge(_))), "{outcome:?}");
            assert_eq!(client.get("key").await, Ok(Some("old".into())));
        }
        let long = "k".repeat(4097);
        assert!(matches!(client.put(&long, "value").await, Err(Error::TooLarge(_))));
        assert_eq!(client.get(&long).await, Ok(None));
    });
}

#[test]
fn swapped_ports_give_errors_and_change_nothing() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    server.client().put("members/id", "kept");
    let client = patient().data_url(url(server.ctrl)).control_url(url(server.data));
    let client = client.build().unwrap();
    run(async {
        assert!(matches!(client.get("key").await, Err(Error::Refused { status: 404, .. })));
        let said = client.remove("id").await.unwrap_err().to_string();
        assert!(said.contains("not a node's control port"), "{said}");
    });
    assert_eq!(server.client().get("members/id").unwrap(), b"kept");
}
