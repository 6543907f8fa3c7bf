//! Nodes that refuse, stall or hang up.

use std::time::{Duration, Instant};

use ragfs_client::{Client, Error};
use ragfs_verify::harness::{Proxy, ProxyFault, Shell, Site};

use crate::fake::Fake;
use crate::{SMALL, TOKEN, patient, run, url};

fn unknown(cause: Error) -> Result<(), Error> {
    Err(Error::UnknownOutcome(cause.into()))
}

#[test]
fn each_status_has_its_error() {
    let node = Fake::silent();
    let client = patient().data_url(node.url()).build().unwrap();
    let why = || "a  cause".to_owned();
    let refused = |status| Error::Refused { url: node.url(), status, cause: why() };
    run(async {
        for (status, expected) in [
            (400, Err(refused(400))),
            (401, Err(Error::Unauthorized)),
            (413, Err(Error::TooLarge(why()))),
            (429, Err(Error::Overloaded(why()))),
            (503, Err(Error::Fenced(why()))),
            (504, unknown(refused(504))),
        ] {
            node.answer(status, "", "a\r\ncause\n");
            assert_eq!(client.put("key", "value").await, expected);
            assert_eq!(client.delete("key").await, expected);
            assert!(client.get("key").await.is_err());
        }
    });
    assert_eq!(node.seen().len(), 18, "nothing is sent twice");
}

#[test]
fn calls_time_out_after_five_seconds_and_a_write_s_outcome_is_then_unknown() {
    let node = Fake::silent();
    let (client, began) = (Client::builder().data_url(node.url()).build().unwrap(), Instant::now());
    let outcomes = run(futures_lite::future::zip(client.get("key"), client.put("key", "value")));
    assert_eq!(outcomes, (Err(Error::Timeout), unknown(Error::Timeout)));
    assert!((5..20).contains(&began.elapsed().as_secs()));
    assert_eq!(node.seen().len(), 2);
}

#[test]
fn connections_are_reused_and_one_that_the_server_closed_fails_no_call() {
    let node = Fake::saying("value");
    let client = patient().data_url(node.url()).build().unwrap();
    run(async {
        for closed in 0..30 {
            // The runtime gets no turn in which to notice.
            node.hang_up();
            for call in closed..closed + 3 {
                match call % 3 {
                    0 => assert_eq!(client.get("key").await, Ok(Some("value".into()))),
                    1 => client.put("key", "value").await.unwrap(),
                    _ => client.delete("key").await.unwrap(),
                }
            }
            assert_eq!((node.connections(), node.seen().len()), (closed + 1, 3 * closed + 3));
        }
    });
}

#[test]
fn a_lost_answer_repeats_a_read_and_never_a_write() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    let proxy = Proxy::start(server.data);
    let client = patient().data_url(url(proxy.addr())).build().unwrap();
    let fail_once = |fault| {
        let mut fault = Some(fault);
        proxy.fail(move |_| fault.take());
        proxy.take_requests();
    };
    run(async {
        client.put("key", "old").await.unwrap();
        fail_once(ProxyFault::LostAnswer);
        let outcome = client.put("key", vec![7; 1000]).await;
        assert!(matches!(outcome, Err(Error::UnknownOutcome(_))), "{outcome:?}");
        assert_eq!(proxy.take_requests().len(), 1);
        for fault in [ProxyFault::LostAnswer, ProxyFault::CutAnswer(500)] {
            assert_eq!(client.get("other").await, Ok(None));
            fail_once(fault);
            assert_eq!(client.get("key").await, Ok(Some(vec![7; 1000].into())));
        }
    });
}

#[test]
fn a_batch_is_bounded_and_in_order() {
    let site = Site::new(Shell::Tokio, SMALL);
    let server = site.start();
    let proxy = Proxy::start(server.data);
    proxy.set_delay(Duration::from_millis(20));
    let keys: Vec<_> = (0..100).chain([2, 2]).map(|n| n.to_string()).collect();
    let is_set = |key: &&String| !key.ends_with('7');
    keys.iter().filter(is_set).for_each(|key| server.client().put(key, key));
    let expected = keys.iter().map(|key| Some(key).filter(is_set).map(|key| key.clone().into()));
    let client = patient().data_url(url(proxy.addr())).build().unwrap();
    run(async {
        assert_eq!(client.get_many(&keys).await, Ok(expected.collect()));
        assert!((2..=Client::BATCH_WIDTH).contains(&proxy.most_delayed()));
        proxy.fail(|asked| asked.target.ends_with("=50").then_some(ProxyFault::Status(429)));
        assert!(matches!(client.get_many(&keys).await, Err(Error::Overloaded(_))));
    });
}

#[test]
fn bad_settings_are_refused_and_no_secret_is_shown() {
    let node = Fake::silent();
    let good = || Client::builder().data_url(node.url()).token(TOKEN);
    for (settings, cause) in [
        (Client::builder(), "is needed"),
        (good().data_url(format!("http://me:{TOKEN}@127.0.0.1:0")), "a data URL must be like"),
        (good().control_url("127.0.0.1:0"), "a control URL must be like"),
        (good().token(format!("{TOKEN}\r\nx: y")), "printable ASCII"),
        (good().token(" "), "empty"),
        (good().timeout(Duration::ZERO), "timeout"),
        (good().timeout(Duration::MAX), "timeout"),
    ] {
        let said = settings.build().unwrap_err().to_string();
        assert!(said.contains(cause) && !said.contains(TOKEN), "{said}");
    }
    assert!(!format!("{:?}", good().build()).contains(TOKEN));
}
