//! The rules in `docs/format.md` that guard against a power loss, an older file or a changed clock.

use ragfs_core::{ColdReason, Start};
use ragfs_sim::store::Faults;

use crate::{after_restart, live, with_old_value};

#[test]
fn a_power_loss_while_open_starts_cold_but_not_one_after_a_clean_stop() {
    let machine = with_old_value();
    machine.lose_power();
    live(&machine, |rig| {
        assert_eq!((rig.start, rig.get("key")), (Start::Clean, Some("old".into())));
        rig.delete("key");
    });
    machine.lose_power();
    assert_eq!(
        live(&machine, |rig| (rig.start, rig.get("key"))),
        (Start::Cold(ColdReason::PowerLoss), None)
    );
}

#[test]
fn a_clean_superblock_that_has_missed_an_open_hides_no_power_loss() {
    let machine = with_old_value();
    machine.faults.set(Faults { lost_writes: 1.0, ..Faults::default() });
    live(&machine, |rig| rig.delete("key"));
    machine.faults.take();
    machine.lose_journal_from(0);
    assert_eq!(
        live(&machine, |rig| (rig.start, rig.get("key"))),
        (Start::Cold(ColdReason::DamagedHeader), None)
    );
}

#[test]
fn clean_is_written_only_once_the_marks_are_synced() {
    /// The journal's words before this are the checkpoint's.
    const COUNT_WORD: usize = 32;
    let mut was_clean = false;
    for steps in 0..40 {
        let machine = with_old_value();
        live(&machine, |rig| {
            rig.delete("key");
            machine.kill_after(steps);
            rig.close();
        });
        machine.lose_journal_from(COUNT_WORD);
        let (start, value) = live(&machine, |rig| (rig.start, rig.get("key")));
        assert_eq!(value, None, "{steps}");
        was_clean |= start == Start::Clean;
    }
    assert!(was_clean);
}

#[test]
fn a_journal_from_an_earlier_run_is_not_trusted() {
    let machine = with_old_value();
    let old_journal = machine.tamper(|_, journal| journal.to_vec());
    live(&machine, |rig| rig.delete("key"));
    machine.tamper(|_, journal| journal.copy_from_slice(&old_journal));
    assert_eq!(after_restart(&machine, "key"), None);
}

#[test]
fn a_cold_start_changes_the_secret() {
    let machine = with_old_value();
    let old_journal = machine.tamper(|_, journal| {
        let old = journal.to_vec();
        journal.fill(0);
        old
    });
    live(&machine, |rig| rig.delete("key"));
    machine.tamper(|_, journal| journal.copy_from_slice(&old_journal));
    assert_eq!(after_restart(&machine, "key"), None);
}

#[test]
fn an_expired_value_stays_so_when_the_clock_is_turned_back() {
    for has_room_for_a_mark in [true, false] {
        let machine = with_old_value();
        live(&machine, |rig| {
            rig.try_put("key", "brief", Some(5_000)).unwrap();
            rig.settle();
            while !has_room_for_a_mark && rig.engine.delete("other").unwrap().poll().is_ready() {}
            machine.advance(5_000);
            assert_eq!(rig.get("key"), None);
        });
        machine.turn_clock_back(60_000);
        assert_eq!(after_restart(&machine, "key"), None);
    }
}

#[test]
fn an_expired_value_that_was_read_takes_no_entry_after_a_restart() {
    let machine = with_old_value();
    let entries = live(&machine, |rig| {
        rig.try_put("key", "brief", Some(1)).unwrap();
        rig.settle();
        let before = rig.engine.usage().entries;
        assert_eq!(rig.get("key"), None);
        before - 1
    });
    assert_eq!(live(&machine, |rig| rig.engine.usage().entries), entries);
}
