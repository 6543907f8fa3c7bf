//! The check of histories can fail, and fails just when a search of all orders does.

use std::panic::catch_unwind;
use std::time::Duration;

use ragfs_verify::history::{History, Outcome, Register};
use stateright::semantics::register::{Register as Plain, RegisterOp, RegisterRet};
use stateright::semantics::{ConsistencyTester, LinearizabilityTester};

#[test]
fn the_check_agrees_with_a_search_of_all_orders() {
    let (mut rng, mut rejected) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..5_000 {
        let (mut ours, mut search) = (Register::default(), LinearizabilityTester::new(Plain(99)));
        // When each client's request began, and its number if it is a write.
        let (mut open, mut writes) = ([None; 3], 0_usize);
        for now in 0..16 {
            let client = rng.usize(..open.len());
            let step = match open[client].take() {
                None if writes == 0 || rng.u8(..5) < 2 => {
                    open[client] = Some((now, Some(ours.begin_write(now))));
                    writes += 1;
                    search.on_invoke(client, RegisterOp::Write(writes - 1))
                }
                None => {
                    open[client] = Some((now, None));
                    search.on_invoke(client, RegisterOp::Read)
                }
                Some((_, Some(write))) => {
                    ours.acknowledge(write, now);
                    search.on_return(client, RegisterRet::WriteOk)
                }
                Some((began, None)) => {
                    let write = rng.usize(writes.saturating_sub(3)..writes);
                    ours.read(write, began, now);
                    search.on_return(client, RegisterRet::ReadOk(write))
                }
            };
            step.unwrap();
        }
        assert_eq!(ours.check().is_ok(), search.is_consistent(), "{search:?}");
        rejected += usize::from(ours.check().is_err());
    }
    assert!((500..4_500).contains(&rejected), "{rejected}");
}

fn put(history: &History, ttl: Option<Duration>, outcome: Outcome) -> Vec<u8> {
    let write = history.begin_put(0, 100, ttl);
    let value = write.value.clone();
    history.end(write, outcome);
    value
}

fn hit(history: &History, bytes: &[u8]) {
    history.hit(0, history.now(), bytes);
}

/// What is found wrong when `then` follows an acknowledged put of the value that it is given.
fn fault(then: fn(&History, &[u8])) -> Option<String> {
    let run = || {
        let history = History::new(2);
        then(&history, &put(&history, None, Outcome::Done));
        history.check();
    };
    catch_unwind(run).err().map(|panic| *panic.downcast().unwrap())
}

#[test]
fn each_kind_of_wrong_read_is_rejected() {
    type Then = fn(&History, &[u8]);
    let cases: [(&str, Then); 7] = [
        ("after write 1 replaced it", |history, old| {
            put(history, None, Outcome::Done);
            hit(history, old);
        }),
        ("after write 1 replaced it", |history, old| {
            history.end(history.begin_delete(0), Outcome::Done);
            hit(history, old);
        }),
        // Nobody was told that the newer write was done, but a reader has seen it.
        ("after write 1 replaced it", |history, old| {
            hit(history, &put(history, None, Outcome::Failed));
            hit(history, old);
        }),
        ("refused", |history, _| hit(history, &put(history, None, Outcome::Refused))),
        ("wrong bytes", |history, old| hit(history, &old[..99])),
        ("foreign bytes", |history, old| history.hit(1, history.now(), old)),
        ("expired", |history, _| {
            let brief = put(history, Some(Duration::ZERO), Outcome::Done);
            std::thread::sleep(Duration::from_millis(30));
            hit(history, &brief);
        }),
    ];
    for (expected, then) in cases {
        assert!(fault(then).is_some_and(|fault| fault.contains(expected)), "{expected}");
    }
}

#[test]
fn a_write_with_no_answer_may_land_late_or_never() {
    let late = |history: &History, old: &[u8]| {
        let [late, _never] = [(); 2].map(|()| put(history, None, Outcome::Failed));
        hit(history, old);
        hit(history, &put(history, None, Outcome::Done));
        hit(history, &late);
    };
    assert_eq!(fault(late), None);
}
