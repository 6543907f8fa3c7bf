//! What a log keeps and evicts, and what that costs. No promise breaks if these go wrong, but hits are lost.

use ragfs_core::{Layout, Next, Plan};
use ragfs_sim::store::{Machine, Rig};

use crate::{fill, live, machine};

/// Puts keys of 256 bytes a record, and lets the flusher keep up.
fn put_all(rig: &mut Rig, keys: impl IntoIterator<Item = usize>) {
    for key in keys {
        rig.put(&format!("{key:04}"), &"x".repeat(220));
        while rig.step() == Next::Step {}
    }
}

fn is_kept(rig: &Rig, key: usize) -> bool {
    rig.peek(&format!("{key:04}")).head.is_some()
}

/// Asserts that the keys that are left are the newest, and returns their number.
fn newest_kept(rig: &Rig, puts: usize) -> usize {
    let kept = Vec::from_iter((0..puts).filter(|&key| is_kept(rig, key)));
    assert_eq!(kept, Vec::from_iter(puts - kept.len()..puts));
    assert_eq!(rig.engine.usage().entries, kept.len() as u64);
    kept.len()
}

#[test]
fn a_full_log_keeps_the_newest_and_stays_nearly_full() {
    live(&machine(), |rig| {
        for puts in (200..300).step_by(10) {
            put_all(rig, if puts == 200 { 0 } else { puts - 10 }..puts);
            let (kept, usage) = (newest_kept(rig, puts), rig.engine.usage());
            assert_eq!(usage.evictions, (puts - kept) as u64);
            // Three or four segments are kept free, so that no put waits for room.
            let free = usage.disk_capacity_bytes - usage.disk_used_bytes;
            assert_eq!((free - Rig::LAYOUT.block as u64) / Rig::LAYOUT.segment_bytes, 3, "{free}");
        }
    });
}

#[test]
fn the_entries_of_segments_whose_summaries_are_lost_go_in_their_turn() {
    live(&machine(), |rig| {
        put_all(rig, 0..30);
        rig.engine.platform().tamper(|data, _| data[Rig::LAYOUT.block..].fill(0));
        put_all(rig, 30..150);
        let usage = rig.engine.usage();
        assert_eq!(usage.evictions + newest_kept(rig, 150) as u64, 150);
    });
}

#[test]
fn a_full_index_has_the_log_evict_the_oldest() {
    Rig::live(&machine(), &Plan { index_buckets: 8, ..Rig::PLAN }, |rig| {
        put_all(rig, 0..56);
        assert_eq!((newest_kept(rig, 56), rig.engine.usage().max_entries), (56, 56));
        put_all(rig, 56..80);
        assert!((48..=56).contains(&newest_kept(rig, 80)));
        assert_eq!(rig.engine.usage().evictions + rig.engine.usage().entries, 80);
    });
}

#[test]
fn a_full_directory_has_the_log_evict_the_oldest() {
    let layout = Layout { directory_len: 8, ..Rig::LAYOUT };
    Rig::live(&Machine::new(1, &layout), &Plan { layout: Some(layout), ..Rig::PLAN }, |rig| {
        put_all(rig, 0..80);
        // Five sealed segments and the open one, with seven keys each.
        assert!((35..42).contains(&newest_kept(rig, 80)));
    });
}

#[test]
fn a_smaller_index_recovers_the_newest_even_where_the_log_wraps() {
    let machine = machine();
    for puts in (10..260).step_by(10) {
        Rig::live(&machine, &Plan { index_buckets: 1, ..Rig::PLAN }, |rig| {
            assert_eq!(newest_kept(rig, puts - 10), 8.min(puts - 10));
        });
        live(&machine, |rig| {
            put_all(rig, puts - 10..puts);
            rig.close();
        });
    }
}

#[test]
fn each_hit_on_disk_earns_a_lap_up_to_three() {
    for hits in 0..6 {
        live(&machine(), |rig| {
            put_all(rig, 0..30);
            (0..hits).for_each(|_| assert!(rig.get("0001").is_some()));
            put_all(rig, 30..500);
            assert_eq!(rig.engine.usage().copied_bytes, 256 * hits.min(3));
            assert!(!is_kept(rig, 1));
        });
    }
}

#[test]
fn hits_just_after_a_put_earn_nothing() {
    live(&machine(), |rig| {
        put_all(rig, 0..7);
        (0..3).for_each(|_| assert!(rig.get("0001").is_some()));
        put_all(rig, 7..200);
        assert_eq!(rig.engine.usage().copied_bytes, 0);
    });
}

#[test]
fn a_key_that_is_rewritten_often_evicts_no_others() {
    live(&machine(), |rig| {
        put_all(rig, 0..8);
        put_all(rig, [8; 1_000]);
        assert_eq!((newest_kept(rig, 9), rig.engine.usage().evictions), (9, 0));
    });
}

#[test]
fn unread_entries_leave_credit_for_those_that_were_hit() {
    // Large enough that a run of entries, under a third of it, outlasts the credit.
    let layout = Layout { log_bytes: 640 << 10, directory_len: 1024, ..Rig::LAYOUT };
    let plan = Plan { layout: Some(layout), index_buckets: 512, ..Rig::PLAN };
    Rig::live(&Machine::new(1, &layout), &plan, |rig| {
        put_all(rig, (0..650).chain([650; 200]));
        let hot = || (0..650).step_by(10);
        hot().for_each(|key| assert!(rig.get(&format!("{key:04}")).is_some()));
        put_all(rig, [650; 2_200]);
        assert!((100..550).contains(&rig.engine.usage().evictions));
        assert!(hot().all(|key| is_kept(rig, key)));
    });
}

#[test]
fn a_hot_stretch_survives_whole_whether_ram_or_the_disk_answers() {
    for ram_bytes in [0, 400_000] {
        Rig::live(&machine(), &Plan { ram_bytes, ..Rig::PLAN }, |rig| {
            put_all(rig, 0..30);
            for _ in 0..20 {
                (0..30).for_each(|key| assert!(rig.get(&format!("{key:04}")).is_some(), "{key}"));
                fill(rig, 30);
            }
            assert_eq!(rig.engine.usage().corruptions, 0);
        });
    }
}

#[test]
fn a_hot_record_that_is_damaged_is_evicted_and_counted() {
    live(&machine(), |rig| {
        put_all(rig, 0..30);
        assert!(rig.get("0000").is_some());
        rig.engine.platform().tamper(|data, _| data[Rig::LAYOUT.block + 100] ^= 1);
        put_all(rig, 30..150);
        let (usage, kept) = (rig.engine.usage(), newest_kept(rig, 150) as u64);
        assert_eq!((usage.corruptions, usage.copied_bytes, usage.evictions), (1, 0, 150 - kept));
    });
}

#[test]
fn a_kill_just_after_a_copy_forward_leaves_the_original() {
    for key in ["0000", "0001", "0002", "0003"] {
        let machine = machine();
        live(&machine, |rig| {
            put_all(rig, 0..30);
            assert!(rig.get(key).is_some());
            while rig.engine.usage().copied_bytes == 0 {
                if rig.step() != Next::Step {
                    rig.put("filler", &"x".repeat(210));
                }
            }
        });
        assert!(live(&machine, |rig| rig.get(key)).is_some(), "{key}");
    }
}

#[test]
fn at_most_half_of_a_log_that_is_all_hot_is_copied() {
    live(&machine(), |rig| {
        for key in 0..3_000 {
            put_all(rig, [key + 20]);
            (0..3).for_each(|_| _ = rig.get(&format!("{key:04}")));
        }
        let usage = rig.engine.usage();
        let percent = 100 * usage.copied_bytes / usage.appended_bytes;
        assert!((40..=52).contains(&percent), "{percent}");
    });
}

#[test]
fn a_record_of_a_chunk_is_copied_forward_and_a_far_larger_one_is_not() {
    for (len, is_copied) in [(Rig::PLAN.chunk_bytes + 1_000, true), (7_000, false)] {
        live(&machine(), |rig| {
            put_all(rig, 0..1);
            rig.put("large", &"x".repeat(len));
            put_all(rig, 1..20);
            assert!(rig.get("large").is_some());
            put_all(rig, 20..120);
            assert_eq!(rig.get("large").is_some(), is_copied, "{len}");
        });
    }
}

#[test]
fn a_put_is_written_a_moment_later_or_as_soon_as_half_a_chunk_waits() {
    live(&machine(), |rig| {
        let machine = *rig.engine.platform();
        assert_eq!(rig.step(), Next::Sleep(None));
        rig.put("small", "value");
        assert_eq!(rig.step(), Next::Sleep(Some(200)));
        machine.advance(200);
        assert_eq!([rig.step(), rig.step()], [Next::Step, Next::Sleep(None)]);
        rig.put("half", &"x".repeat(Rig::PLAN.chunk_bytes / 2));
        assert_eq!([rig.step(), rig.step()], [Next::Step, Next::Sleep(None)]);
    });
}
