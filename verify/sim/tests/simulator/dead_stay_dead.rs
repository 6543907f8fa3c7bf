//! One scenario on the simulated machine for each rule in `docs/format.md` that keeps
//! an old value from coming back. The last few are in `between_runs.rs`.

use std::sync::mpsc;

use ragfs_core::{Error, Key, Lookup, Next, Plan, Start};
use ragfs_sim::store::{Faults, Rig};

use crate::{after_restart, fill, live, machine, with_old_value};

#[test]
fn a_change_holds_as_soon_as_it_is_acknowledged_and_over_any_number_of_restarts() {
    let changes: [fn(&mut Rig); 2] = [|rig| rig.delete("key"), |rig| rig.put("key", "unwritten")];
    for change in changes {
        let machine = with_old_value();
        live(&machine, change);
        for _ in 0..5 {
            assert_eq!(after_restart(&machine, "key"), None);
            live(&machine, |rig| fill(rig, 5));
        }
    }
}

#[test]
fn a_delete_is_marked_even_if_the_index_has_lost_the_key() {
    let machine = with_old_value();
    Rig::live(&machine, &Plan { index_buckets: 1, tag_bits: 1, ..Rig::PLAN }, |rig| {
        assert_eq!(rig.get("key"), None, "its entry has collided with a filler's");
        rig.delete("key");
    });
    assert_eq!(after_restart(&machine, "key"), None);
}

#[test]
fn keys_that_collide_evict_each_other_and_are_never_confused() {
    let (machine, plan) = (machine(), Plan { index_buckets: 1, tag_bits: 1, ..Rig::PLAN });
    let check =
        |rig: &mut Rig| assert_eq!((rig.get("a"), rig.get("b")), (None, Some("of b".into())));
    Rig::live(&machine, &plan, |rig| {
        rig.put("a", "of a");
        rig.put("b", "of b");
        rig.settle();
        check(rig);
    });
    Rig::live(&machine, &plan, check);
}

#[test]
fn keys_that_collide_in_ram_are_never_confused() {
    Rig::live(&machine(), &Plan { ram_bytes: 2_000, ..Rig::PLAN }, |rig| {
        rig.put("key", "public");
        // In these spaces its hash has the same low half, which is the tag.
        assert!((1..100).all(|n| rig.get(Key { bytes: b"key", space: n << 32 }).is_none()));
    });
}

#[test]
fn a_summary_waits_for_a_large_put_that_began_while_it_was_being_made() {
    let mut rig = Rig::for_ever(machine());
    let (engine, (begun, taken)) = (rig.engine, mpsc::channel());
    (0..Rig::LAYOUT.segment_marks).for_each(|_| rig.delete("other"));
    engine.platform().interrupt_next_load(move || {
        let mut put = engine.put("large", &[b'x'; 7_000], None).unwrap();
        assert!(put.poll().is_pending());
        begun.send(put).unwrap();
    });
    rig.step();
    rig.finish(taken.try_recv().unwrap()).unwrap();
    rig.settle();
    assert_eq!(after_restart(engine.platform(), "large"), Some("x".repeat(7_000)));
}

#[test]
fn a_value_goes_before_the_mark_that_killed_it() {
    for puts in (0..160).step_by(3) {
        let machine = with_old_value();
        live(&machine, |rig| {
            assert!(rig.get("key").is_some(), "a hit makes it a candidate for copying");
            rig.delete("key");
            fill(rig, puts);
        });
        assert_eq!(after_restart(&machine, "key"), None);
    }
}

#[test]
fn a_copy_forward_never_undoes_a_change_and_a_kill_never_loses_it() {
    let mut has_copied = false;
    for (steps, change) in (0..14).flat_map(|steps| [(steps, true), (steps, false)]) {
        let machine = with_old_value();
        live(&machine, |rig| {
            assert!(rig.get("key").is_some());
            fill(rig, 78);
            // These tip the log over, and the flusher gets some way through the oldest segment.
            (0..14).for_each(|n| rig.put(&n.to_string(), &"x".repeat(220)));
            (0..steps).for_each(|_| _ = rig.step());
            has_copied |= rig.engine.usage().copied_bytes > 0;
            if change {
                rig.put("key", "new");
                rig.settle();
            }
        });
        assert_eq!(
            after_restart(&machine, "key").as_deref(),
            Some(if change { "new" } else { "old" })
        );
    }
    assert!(has_copied);
}

#[test]
fn a_full_journal_makes_writers_wait() {
    live(&machine(), |rig| {
        let delete = |rig: &Rig| rig.engine.delete(b"key").unwrap().poll().is_ready();
        assert_eq!((0..100).take_while(|_| delete(rig)).count(), Rig::LAYOUT.journal_marks - 1);
        assert_eq!(rig.step(), Next::Step);
        assert!(delete(rig));
    });
}

#[test]
fn kills_in_the_middle_of_sealing_a_full_journal_lose_nothing() {
    let machine = with_old_value();
    live(&machine, |rig| while rig.engine.delete(b"other").unwrap().poll().is_ready() {});
    for _ in 0..20 {
        live(&machine, |rig| {
            machine.kill_after(4);
            rig.step();
        });
    }
    live(&machine, |rig| fill(rig, 20));
    assert_eq!(after_restart(&machine, "key").as_deref(), Some("old"));
}

#[test]
fn two_kills_in_a_row_never_tear_both_copies_of_the_checkpoint() {
    for (first, second) in
        (0..45).step_by(2).flat_map(|first| (0..45).step_by(2).map(move |second| (first, second)))
    {
        let machine = with_old_value();
        for steps in [first, second] {
            machine.advance(1);
            Rig::die_while_opening(&machine, steps);
        }
        assert_eq!(after_restart(&machine, "key").as_deref(), Some("old"), "{first} {second}");
    }
}

#[test]
fn no_damaged_word_of_the_journal_hides_a_delete() {
    let damages: [fn(u64) -> u64; 3] = [|_| 0, |_| 1, |word| word.wrapping_sub(1)];
    for (word, damage) in
        (0..Rig::LAYOUT.journal_words()).flat_map(|word| damages.map(|it| (word, it)))
    {
        let machine = with_old_value();
        live(&machine, |rig| rig.delete("key"));
        machine.tamper(|_, journal| journal[word] = damage(journal[word]));
        assert_eq!(after_restart(&machine, "key"), None, "word {word}");
    }
}

#[test]
fn an_unreadable_summary_drops_all_that_is_older_for_good() {
    let machine = with_old_value();
    let swap_log = |log| machine.tamper(|data, _| data.splice(Rig::LAYOUT.block.., log).collect());
    let log_before = machine.tamper(|data, _| data[Rig::LAYOUT.block..].to_vec());
    live(&machine, |rig| {
        rig.delete("key");
        fill(rig, 20);
    });
    let log_after: Vec<u8> = swap_log(log_before);
    // Its entry goes too, or it would hold its place in the index for ever.
    let is_gone =
        live(&machine, |rig| rig.engine.get("key", 0, |_| ()).map(|it| matches!(it, Lookup::Miss)));
    assert_eq!(is_gone, Ok(true));
    swap_log(log_after);
    assert_eq!(live(&machine, |rig| (rig.get("key"), rig.start)), (None, Start::Crashed));
}

#[test]
fn failed_writes_leave_no_older_value_and_puts_resume() {
    let machine = with_old_value();
    live(&machine, |rig| {
        machine.faults.set(Faults { failed_writes: 1.0, ..Faults::default() });
        rig.put("other", "accepted, then lost");
        rig.settle();
        assert_eq!(rig.try_put("key", "new", None), Err(Error::Storage));
        assert_eq!(rig.get("key"), None);
        (0..40).for_each(|_| rig.delete("other"));
        machine.faults.take();
        machine.advance(1_000);
        rig.put("later", "kept");
        rig.settle();
    });
    assert_eq!(
        live(&machine, |rig| (rig.get("key"), rig.get("later"))),
        (None, Some("kept".into()))
    );
}

#[test]
fn a_record_from_an_earlier_lap_does_not_pass() {
    live(&machine(), |rig| {
        // Each lap has the same key at the same offset.
        let lap = |rig: &mut Rig, value: &str| {
            rig.put("key", value);
            rig.put("spacer", &"x".repeat(1_000));
            rig.settle();
            let found = rig.get("key");
            let (log_bytes, head) =
                (Rig::LAYOUT.log_bytes, |rig: &Rig| rig.engine.usage().appended_bytes);
            rig.delete("key");
            while !head(rig).is_multiple_of(log_bytes) {
                let left = log_bytes - head(rig) % log_bytes;
                rig.put("", &"x".repeat(if left > 3_000 { 1_000 } else { left as usize - 32 }));
                if left > 3_000 {
                    rig.settle();
                }
            }
            found
        };
        assert_eq!(lap(rig, "old").as_deref(), Some("old"));
        rig.engine.platform().faults.set(Faults { lost_writes: 1.0, ..Faults::default() });
        assert_eq!(lap(rig, "new"), None);
    });
}
