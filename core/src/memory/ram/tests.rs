extern crate std;

use std::collections::BTreeMap;
use std::vec::Vec;

use super::*;
use crate::format::{Role, Secret};

fn hash(key: u32) -> u64 {
    Secret([1, 2]).hash(&key.to_le_bytes())
}

fn put(ram: &mut Ram, key: u32, value: &[u8]) {
    ram.insert(
        hash(key),
        &Record::unchecked(Role::Value, &key.to_le_bytes(), value),
        0,
        &mut |_| (),
    );
}

fn get(ram: &mut Ram, key: u32) -> Option<Vec<u8>> {
    ram.note_hit(hash(key));
    ram.find(hash(key), &key.to_le_bytes(), |_| ()).map(|found| found.value.to_vec())
}

#[test]
fn hits_hold_the_last_value_put() {
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut ram = Ram::new(rng.usize(4_000..60_000), 1);
        let mut model = BTreeMap::new();
        for _ in 0..5_000 {
            let key = rng.u32(..200);
            match rng.u8(..10) {
                0 => {
                    ram.remove(hash(key));
                    model.remove(&key);
                }
                1..5 => {
                    let value = vec![rng.u8(..); rng.usize(..8_000) >> rng.u32(..8)];
                    put(&mut ram, key, &value);
                    let fits = value.len() + 4 <= ram.max_body().unwrap();
                    assert_eq!(ram.contains(hash(key)), fits);
                    model.insert(key, value);
                }
                _ => assert!(get(&mut ram, key).is_none_or(|hit| model.get(&key) == Some(&hit))),
            }
        }
        (0..200).for_each(|key| ram.remove(hash(key)));
        assert_eq!((ram.len(), ram.used_bytes(), ram.guest_bytes), (0, 0, 0));
    }
}

#[test]
fn a_scan_leaves_the_hot_keys_in() {
    let mut ram = Ram::new(1 << 20, 1);
    for key in 0..100 {
        put(&mut ram, key, &[0; 500]);
        assert!(get(&mut ram, key).and(get(&mut ram, key)).is_some());
    }
    // Each scan is twice the size of the tier.
    for scan in 1..10 {
        (0..4_000).for_each(|key| put(&mut ram, scan * 4_000 + key, &[0; 500]));
        assert!((0..100).all(|key| get(&mut ram, key).is_some()));
    }
}

#[test]
fn overwrites_evict_nothing_while_there_is_room() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut ram = Ram::new(256 << 10, 1);
    (0..200).for_each(|key| put(&mut ram, key, &[0; 200]));
    for _ in 0..50_000 {
        put(&mut ram, rng.u32(200..260), &[1; 1_000][..rng.usize(..1_000)]);
    }
    assert!((0..260).all(|key| get(&mut ram, key).is_some()));
}

#[test]
fn keys_that_are_never_read_keep_no_room_from_later_ones() {
    let mut ram = Ram::new(1 << 20, 1);
    (0..10_000).for_each(|key| put(&mut ram, key, &[0; 500]));
    // Several times what the small queue holds.
    assert!((9_000..10_000).all(|key| get(&mut ram, key).is_some()));
}

#[test]
fn a_scan_leaves_in_a_long_run_of_large_hot_values() {
    let mut ram = Ram::new(8 << 20, 1);
    for key in 0..40 {
        put(&mut ram, key, &[0; 64 << 10]);
        assert!(get(&mut ram, key).and(get(&mut ram, key)).is_some());
    }
    (100..2_000).for_each(|key| put(&mut ram, key, &[0; 64 << 10]));
    assert!((0..40).all(|key| get(&mut ram, key).is_some()));
}
