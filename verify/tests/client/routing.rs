//! When the route table is refreshed, from whom, and where calls go.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use ragfs_client::{Client, Error};

use crate::fake::{Closed, Fake};
use crate::{TOKEN, eventually, patient, run};

/// Each fake data port answers with its name.
async fn answerer(client: &Client) -> String {
    String::from_utf8(client.get("key").await.unwrap().unwrap().into()).unwrap()
}

async fn until_routed_to(client: &Client, name: &str) {
    eventually(&format!("{name} answers"), async || answerer(client).await == name).await;
}

/// A control port whose one member has that data port.
fn control_of(data: &str) -> Fake {
    let control = Fake::silent();
    control.list(&[("alive", data, &control.url())]);
    control
}

fn gaps(control: &Fake) -> Vec<Duration> {
    control.seen().windows(2).map(|pair| pair[1].at - pair[0].at).collect()
}

#[test]
fn calls_use_the_bootstrap_while_one_refresh_hangs_in_the_background() {
    let (data, control) = (Fake::saying("bootstrap"), Fake::silent());
    let client = patient().data_url(data.url()).control_url(control.url()).build().unwrap();
    run(async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_eq!(control.connections(), 0, "only traffic starts a refresh");
        eventually("the refresh has timed out and been tried again", async || {
            assert_eq!(join_all((0..8).map(|_| answerer(&client))).await, ["bootstrap"; 8]);
            control.seen().len() >= 2
        })
        .await;
    });
    assert!(gaps(&control)[0] >= Duration::from_secs(1), "two refreshes ran at once");
}

#[test]
fn a_table_lasts_ten_seconds_and_outlives_failures_that_are_retried_after_one() {
    let (bootstrap, owner) = (Fake::saying("bootstrap"), Fake::saying("owner"));
    let control = control_of(&owner.url());
    let client = patient().data_url(bootstrap.url()).control_url(control.url()).build().unwrap();
    run(async {
        until_routed_to(&client, "owner").await;
        for (asked, status, page) in [(2, 500, ""), (3, 200, "junk"), (4, 200, r#"{"members":[]}"#)]
        {
            control.answer(status, "", page);
            eventually("it is asked again", async || {
                assert_eq!(answerer(&client).await, "owner");
                control.seen().len() >= asked
            })
            .await;
        }
        tokio::time::sleep(Duration::from_millis(1500)).await;
        assert_eq!(control.seen().len(), 4, "only traffic starts a retry");
        assert_eq!(answerer(&client).await, "owner");
    });
    let seconds: Vec<_> = gaps(&control).iter().map(Duration::as_secs).collect();
    assert!(
        seconds[0] >= 10 && seconds[1..3].iter().all(|gap| (1..10).contains(gap)),
        "{seconds:?}"
    );
}

#[test]
fn the_dead_are_left_out_and_suspects_kept() {
    let [dead, suspect, alive] = ["dead", "suspect", "alive"].map(Fake::saying);
    let control = Fake::silent();
    control.list(&[
        ("dead", &dead.url(), &dead.url()),
        ("suspect", &suspect.url(), &control.url()),
        ("alive", &alive.url(), &control.url()),
    ]);
    let client = patient().control_url(control.url()).build().unwrap();
    assert_eq!(run(answerer(&client)), "suspect");
    assert_eq!((dead.connections(), alive.connections()), (0, 0));
}

#[test]
fn redirects_hasten_refreshes_which_rotate_over_configured_and_discovered_peers() {
    let (old, new, closed) = (Fake::silent(), Fake::saying("new"), Closed::new());
    old.redirect_to(&new.url());
    let peers = [(); 3].map(|()| Fake::silent());
    peers.iter().for_each(|peer| peer.list(&[("alive", &old.url(), &peers[2].url())]));
    let configured = [closed.url(), peers[0].url(), peers[1].url()];
    let client = configured.into_iter().fold(patient(), |it, url| it.control_url(url));
    let (client, began) = (client.build().unwrap(), Instant::now());
    run(eventually("each has been asked twice", async || {
        assert_eq!(answerer(&client).await, "new");
        peers.iter().all(|peer| peer.seen().len() >= 2)
    }));
    let asked = peers.map(|peer| peer.seen().len());
    assert!(asked.iter().max().unwrap() - asked.iter().min().unwrap() <= 1, "{asked:?}");
    let most = 1 + began.elapsed().as_millis() / 250;
    assert!(asked.iter().sum::<usize>() as u128 <= most, "{asked:?}");
    assert!(began.elapsed() < Duration::from_secs(45), "each table lasted its ten seconds");
}

#[test]
fn a_node_that_is_gone_hastens_a_refresh_and_another_is_asked_meanwhile() {
    let (gone, other, heir) = (Closed::new(), Fake::silent(), Fake::saying("heir"));
    let control = Fake::silent();
    control
        .list(&[("alive", &gone.url(), &control.url()), ("alive", &other.url(), &control.url())]);
    let client = patient().control_url(control.url()).build().unwrap();
    run(async {
        other.redirect_to(&gone.url());
        let error = client.put("key", "value").await.unwrap_err();
        assert!(matches!(&error, Error::Unreachable { url, .. } if *url == gone.url()), "{error}");
        other.answer(200, "", "other");
        assert_eq!(answerer(&client).await, "other");
        control.list(&[("alive", &heir.url(), &control.url())]);
        until_routed_to(&client, "heir").await;
    });
    assert!(gaps(&control).iter().all(|gap| gap.as_secs() < 10));
}

#[test]
fn a_bootstrap_that_is_down_is_passed_over() {
    let (down, owner) = (Closed::new(), Fake::saying("owner"));
    let control = control_of(&owner.url());
    let client = patient().data_url(down.url()).control_url(control.url()).build().unwrap();
    assert_eq!(run(answerer(&client)), "owner");
}

#[test]
fn the_token_follows_a_redirect_only_to_a_member() {
    let (first, second, control) = (Fake::silent(), Fake::saying("second"), Fake::silent());
    first.redirect_to(&second.url());
    let list = |status| {
        let urls = [first.url(), second.url(), control.url()];
        control.list(&[("alive", &urls[0], &urls[2]), (status, &urls[1], &urls[2])]);
    };
    let alone = patient().data_url(first.url()).token(TOKEN);
    let client = alone.clone().control_url(control.url()).build().unwrap();
    run(async {
        list("dead");
        let foreign = Err(Error::ForeignRedirect(second.url()));
        assert_eq!(client.put("key", "value").await, foreign);
        assert_eq!(alone.build().unwrap().put("key", "value").await, foreign);
        assert_eq!(second.connections(), 0);
        list("alive");
        assert_eq!(answerer(&client).await, "second");
    });
    let head = &second.seen()[0].head;
    assert!(head.starts_with("GET /v1/cache?key=key "), "{head}");
    assert!(head.contains(&format!("authorization: Bearer {TOKEN}\r\n")), "{head}");
}

#[test]
fn redirects_that_lead_nowhere_are_errors() {
    let (a, b) = (Fake::silent(), Fake::silent());
    let client = patient().data_url(a.url()).control_url(b.url()).build().unwrap();
    run(async {
        a.redirect_to(&b.url());
        b.redirect_to(&a.url());
        assert_eq!(client.get("key").await, Err(Error::TooManyRedirects));
        assert!(a.seen().iter().all(|seen| !seen.head.contains("members")));
        a.redirect_to(&b.url().replace("http", "https"));
        assert!(matches!(client.get("key").await, Err(Error::BadReply(_))));
    });
}
