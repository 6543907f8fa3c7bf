//! Models of one process's cached filesystem. In each, a file's reads and writes must be linearizable.

mod rig;

use futures_util::FutureExt;
use loom::future::block_on;

use self::rig::{FILE, Rig, path};
use crate::explore::{explore, race, reach_if};
use crate::history::Event;
use crate::remote::Fault;
use crate::{FileSystem, SideRuntime};

fn read(rig: &Rig) {
    rig.read();
}

fn write_and_read(rig: &Rig) {
    rig.write("new");
    rig.read();
}

#[test]
fn a_fill_against_a_write() {
    explore(&["hit"], || {
        let rig = Rig::new(false);
        race(&rig, &[read, write_and_read]);
        rig.check();
    });
}

#[test]
fn a_fill_against_the_removal_of_its_directory() {
    explore(&[], || {
        let rig = Rig::new(false);
        race(&rig, &[read, |rig| rig.change(None, rig.fs.remove_all(&path("/d")))]);
        rig.check();
    });
}

/// The provider keeps the old version, so that only the process's own tables can refuse it.
#[test]
fn a_hit_against_a_write() {
    explore(&["hit"], || {
        let rig = Rig::new(false);
        rig.read();
        rig.remote().fault = Some(Fault::Ignored);
        let read_backend_and_cache = |rig: &Rig| {
            let began = rig.history.now();
            let range = block_on(rig.fs.read_range(&path(FILE), 0, 3)).unwrap();
            rig.history.end(FILE, began, Event::Got(String::from_utf8(range.into()).ok()));
            rig.read();
        };
        race(&rig, &[|rig| rig.write("new"), read_backend_and_cache]);
        rig.check();
    });
}

#[test]
fn a_listing_does_not_vouch_for_a_file_that_is_written_meanwhile() {
    explore(&[], || {
        let rig = Rig::new(false);
        rig.read();
        rig.remote().fault = Some(Fault::Ignored);
        race(&rig, &[|rig| _ = block_on(rig.fs.list(&path("/d"))), write_and_read]);
        rig.check();
    });
}

#[test]
fn a_fill_against_two_writes() {
    explore(&[], || {
        let rig = Rig::new(false);
        race(&rig, &[read, |rig| rig.write("new"), |rig| rig.write("newer")]);
        rig.check();
    });
}

#[test]
fn misses_at_once_read_the_backend_once() {
    explore(&["merged", "hit"], || {
        let rig = Rig::new(false);
        race(&rig, &[read, read]);
        rig.check();
        assert_eq!(rig.remote().opens, 1);
    });
}

#[test]
fn a_cancelled_leader_hands_over() {
    explore(&["handed over"], || {
        let rig = Rig::new(false);
        race(&rig, &[|rig| _ = rig.fs.read(&path(FILE)).now_or_never(), read]);
        let metrics = rig.fs.metrics();
        reach_if(metrics.inflight_followers > 0 && metrics.inflight_leaders == 2, "handed over");
        rig.check();
    });
}

#[test]
fn a_fill_against_a_write_whose_caller_has_gone() {
    explore(&[], || {
        let rig = Rig::new(false);
        let abandon = |rig: &Rig| {
            let began = rig.history.now();
            assert!(rig.fs.write(&path(FILE), "new".into()).now_or_never().is_none());
            SideRuntime::run_tasks();
            rig.history.end(FILE, began, Event::Set(Some("new".into())));
        };
        race(&rig, &[read, abandon]);
        rig.check();
    });
}

#[test]
fn a_retry_under_way_forgets_no_later_failed_announcement() {
    explore(&[], || {
        let rig = Rig::new(true);
        let neighbour = rig.neighbour();
        neighbour.read();
        rig.remote().fault = Some(Fault::Refused);
        block_on(rig.fs.write(&path("/other"), "".into())).unwrap();
        let recover = |rig: &Rig| {
            rig.remote().fault = None;
            SideRuntime::run_tasks();
        };
        race(&rig, &[|rig| rig.write("new"), recover]);
        SideRuntime::run_tasks();
        assert_eq!(neighbour.read().unwrap(), "new");
    });
}
