//! A get against all that can change or move its value.

use std::rc::Rc;

use ragfs_core::Plan;

use super::rig::Rig;
use super::{BOTH_TIERS, DISK_ONLY, RAM_ONLY};
use crate::explore::{explore, race, reach_if};

/// A key at the tail of a log whose next filler starts the reclaiming.
fn at_the_tail(plan: Plan, hits: usize) -> Rc<Rig> {
    let rig = Rig::new(plan);
    rig.preload(&[("key", "old")]);
    rig.churn(3);
    (0..hits).for_each(|_| _ = rig.get("key"));
    assert_eq!((rig.engine.usage().copied_bytes, rig.engine.usage().evictions), (0, 0));
    rig
}

fn get_twice(rig: &Rig) {
    rig.get("key");
    rig.get("key");
}

#[test]
fn put_delete_and_get_of_one_key() {
    for plan in [DISK_ONLY, BOTH_TIERS, RAM_ONLY] {
        explore(&["miss"], move || {
            let rig = Rig::new(plan);
            rig.put("key", "old");
            race(&rig, &[|rig| rig.put("key", "new"), |rig| rig.delete("key"), get_twice]);
            rig.check();
        });
    }
}

/// The old value is too large to be in RAM before the read, which must not promote it too late.
#[test]
fn a_disk_read_against_an_overwrite_and_a_delete() {
    for change in [|rig: &Rig| rig.put("key", "new"), |rig: &Rig| rig.delete("key")] {
        explore(&["promoted"], move || {
            let rig = Rig::new(BOTH_TIERS);
            rig.preload(&[("key", &"old".repeat(200))]);
            let read = |rig: &Rig| {
                let is_old = rig.get("key").is_some_and(|value| value.starts_with("old"));
                reach_if(is_old && rig.engine.usage().ram_used_bytes > 600, "promoted");
            };
            race(&rig, &[read, change, get_twice]);
            rig.check();
        });
    }
}

#[test]
fn a_read_of_the_buffer_against_its_write_and_reuse() {
    explore(&[], || {
        let rig = Rig::new(DISK_ONLY);
        let wide = "value".repeat(200);
        rig.change("key", Some(&wide), |put| put.favoured()).unwrap();
        race(&rig, &[|rig| _ = rig.get("key"), |rig| rig.churn(3)]);
        rig.check();
    });
}

#[test]
fn a_disk_read_against_a_copy_forward_never_misses() {
    explore(&["moved"], || {
        let rig = at_the_tail(DISK_ONLY, 3);
        race(&rig, &[|rig| _ = rig.get("key"), |rig| rig.churn(4)]);
        rig.check();
    });
}

#[test]
fn a_disk_read_against_a_reclaim() {
    explore(&["moved", "miss"], || {
        let rig = at_the_tail(DISK_ONLY, 0);
        rig.may_evict.set(true);
        race(&rig, &[|rig| _ = rig.get("key"), |rig| rig.churn(4)]);
        rig.check();
    });
}

#[test]
fn a_copy_forward_against_an_overwrite_and_a_delete() {
    for change in [|rig: &Rig| rig.put("key", "new"), |rig: &Rig| rig.delete("key")] {
        explore(&["copied", "not copied"], move || {
            let rig = at_the_tail(DISK_ONLY, 3);
            race(&rig, &[change, |rig| rig.churn(1)]);
            reach_if(rig.engine.usage().copied_bytes > 0, "copied");
            reach_if(rig.engine.usage().copied_bytes == 0, "not copied");
            rig.check();
        });
    }
}

/// No value is pinned: a hit is copied under its stripe's read lock.
#[test]
fn a_ram_hit_against_eviction() {
    explore(&["miss", "hit"], || {
        let rig = Rig::new(RAM_ONLY);
        rig.may_evict.set(true);
        rig.put("key", &"k".repeat(200));
        let read = |rig: &Rig| reach_if(rig.get("key").is_some(), "hit");
        let crowd = |rig: &Rig| {
            ["a", "b", "c", "d"].into_iter().for_each(|key| rig.put(key, &key.repeat(200)));
        };
        race(&rig, &[read, crowd, get_twice]);
        rig.check();
    });
}
