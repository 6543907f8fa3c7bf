//! Writers against each other and the flusher's thread. No sleep of that runs out unless a model
//! says so, so a lost wake-up is a deadlock.

use std::task::Poll;

use ragfs_core::{Error, Peek};

use super::rig::Rig;
use super::{BOTH_TIERS, DISK_ONLY, RAM_ONLY};
use crate::explore::{explore, race, reach_if};
use crate::thread::allow_timeouts;

#[test]
fn a_log_has_one_writer_at_a_time() {
    explore(&["wait"], || {
        let rig = Rig::new(DISK_ONLY);
        race(&rig, &[|rig| rig.put("a", &"a".repeat(600)), |rig| rig.put("b", &"b".repeat(600))]);
        rig.check();
    });
}

#[test]
fn a_writer_waits_for_the_buffer_to_be_written() {
    explore(&["wait"], || {
        let rig = Rig::new(DISK_ONLY);
        rig.preload(&[("key", &"old".repeat(100))]);
        rig.start_flusher();
        race(&rig, &[|rig| rig.put("key", &"new".repeat(600))]);
        rig.check();
    });
}

#[test]
fn writers_wait_for_journal_slots_and_none_is_reused_early() {
    explore(&["wait"], || {
        let rig = Rig::new(DISK_ONLY);
        rig.preload(&[("a", "old"), ("b", "old")]);
        rig.delete("c");
        rig.start_flusher();
        race(&rig, &[|rig| rig.delete("a"), |rig| rig.put("b", "new")]);
        rig.check();
    });
}

#[test]
fn a_cancelled_put_frees_its_log() {
    explore(&["cancelled"], || {
        let rig = Rig::new(DISK_ONLY);
        rig.preload(&[("key", &"old".repeat(100))]);
        let cancel = |rig: &Rig| {
            let mut put = rig.engine.put("other", &[0; 1800], None).unwrap();
            reach_if(put.poll().is_pending(), "cancelled");
        };
        rig.start_flusher();
        race(&rig, &[cancel, |rig| rig.delete("key")]);
        rig.check();
    });
}

#[test]
fn a_stalled_put_loses_its_log_and_starts_over() {
    explore(&["started over"], || {
        let rig = Rig::new(DISK_ONLY);
        allow_timeouts(2);
        rig.start_flusher();
        race(&rig, &[|rig| rig.put("key", &"value".repeat(120))]);
        reach_if(rig.engine.usage().appended_bytes > 1200, "started over");
        rig.check();
    });
}

#[test]
fn a_lone_put_is_written_with_no_further_request() {
    explore(&["wait"], || {
        let rig = Rig::new(DISK_ONLY);
        allow_timeouts(1);
        rig.start_flusher();
        let put = |rig: &Rig| {
            rig.put("key", "value");
            let is_written = || rig.machine().has_on_disk(b"value");
            rig.when_ready(|| if is_written() { Poll::Ready(()) } else { Poll::Pending });
        };
        race(&rig, &[put]);
        rig.check();
    });
}

#[test]
fn a_clear_against_a_put() {
    explore(&["miss"], || {
        let rig = Rig::new(BOTH_TIERS);
        rig.preload(&[("key", "old")]);
        rig.start_flusher();
        race(&rig, &[|rig| rig.clear(&["key"]).unwrap(), |rig| rig.put("key", "new")]);
        rig.check();
    });
}

#[test]
fn a_stop_keeps_what_was_acknowledged_and_leaves_nobody_waiting() {
    fn note(outcome: Result<(), Error>) {
        assert!(matches!(outcome, Ok(()) | Err(Error::Closed)));
        reach_if(outcome.is_ok(), "done");
        reach_if(outcome.is_err(), "refused");
    }
    let put = |rig: &Rig| note(rig.change("key", Some(&"new".repeat(200)), |put| put));
    for request in [put, |rig: &Rig| note(rig.clear(&["key"]))] {
        explore(&["done", "refused"], move || {
            let rig = Rig::new(DISK_ONLY);
            rig.preload(&[("key", "old")]);
            rig.start_flusher();
            race(&rig, &[request, |rig| rig.engine.stop()]);
            rig.check();
        });
    }
}

#[test]
fn conditional_puts_lose_no_update() {
    fn increment(rig: &Rig) {
        loop {
            let Ok(Peek::Seen(seen)) = rig.engine.peek("key") else { panic!("it is in RAM") };
            let longer = "+".repeat(seen.head.unwrap().len + 1);
            match rig.change("key", Some(&longer), |put| put.only_at(seen.version)) {
                Err(Error::Changed) => reach_if(true, "conflict"),
                outcome => return outcome.unwrap(),
            }
        }
    }
    for plan in [BOTH_TIERS, RAM_ONLY] {
        explore(&["conflict"], move || {
            let rig = Rig::new(plan);
            rig.put("key", "");
            race(&rig, &[increment, increment]);
            assert_eq!(rig.get("key").unwrap(), "++");
            rig.check();
        });
    }
}
