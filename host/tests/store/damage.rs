//! Damaged files never stop a start, and never give an old value.

use std::fs;
use std::path::Path;

use ragfs_host::{ColdReason, DATA_FILE, JOURNAL_FILE, Options, Recovery, Start};

use crate::{MIB, bytes, open, small};

/// Keys below 50 are overwritten, and the next 50 deleted.
fn write_history(options: &Options) {
    let store = open(options);
    (0..200_u64).for_each(|n| store.put(n.to_le_bytes(), bytes(n, 9_000), None).unwrap());
    (0..50_u64).for_each(|n| store.put(n.to_le_bytes(), bytes(1_000 + n, 9_000), None).unwrap());
    (50..100_u64).for_each(|n| store.delete(n.to_le_bytes()).unwrap());
}

/// Checks two starts in a row, and returns the first with its number of hits.
fn check_history(options: &Options) -> (Recovery, usize) {
    let check = || {
        let store = open(options);
        let hits = (0..200_u64).filter_map(|n| Some((n, store.get(n.to_le_bytes()).unwrap()?)));
        let hits = hits.inspect(|(n, value)| {
            assert!(!(50..100).contains(n), "key {n} is back from the dead");
            assert!(
                *value == bytes(if *n < 50 { 1_000 + n } else { *n }, 9_000),
                "key {n} is wrong"
            );
        });
        let hits = hits.count();
        store.put("new", "works", None).unwrap();
        assert_eq!(store.get("new").unwrap().unwrap(), "works");
        (store.recovery(), hits)
    };
    let first = check();
    assert_eq!(check().1, first.1);
    first
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn each_kind_of_damage_is_survived_and_named() {
    type Damage = fn(&Path);
    let cases: [(&str, Damage, &str); 10] = [
        (DATA_FILE, |_| (), "warm start after a clean stop: recovered 150"),
        (DATA_FILE, |path| edit(path, |bytes| bytes[13] ^= 1), "header is damaged"),
        (DATA_FILE, |path| edit(path, |bytes| bytes.truncate(bytes.len() / 2)), "truncated"),
        (DATA_FILE, |path| edit(path, Vec::clear), "missing or empty"),
        (DATA_FILE, |path| fs::remove_file(path).unwrap(), "missing or empty"),
        (DATA_FILE, |path| edit(path, |bytes| bytes[400_000..].fill(0xa5)), "damaged segments"),
        (
            JOURNAL_FILE,
            |path| edit(path, |bytes| bytes.truncate(bytes.len() / 2)),
            "journal is missing",
        ),
        (JOURNAL_FILE, |path| edit(path, Vec::clear), "journal is missing"),
        (JOURNAL_FILE, |path| fs::remove_file(path).unwrap(), "journal is missing"),
        // The checkpoint has a second copy.
        (JOURNAL_FILE, |path| edit(path, |bytes| bytes[..64].fill(0xff)), "recovered 150"),
    ];
    for (file, damage, expected) in cases {
        let (dir, options) = small();
        write_history(&options);
        damage(&dir.path().join(file));
        let (recovery, hits) = check_history(&options);
        assert!(recovery.to_string().contains(expected), "{recovery}, not {expected}");
        assert!(!expected.contains("150") || hits == 150);
        assert!(expected != "truncated" || (hits > 0 && hits as u64 == recovery.entries));
    }
}

#[test]
fn random_damage_never_gives_an_old_value() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..20 {
        let (dir, mut options) = small();
        (options.disk_capacity, options.region_size) = (5 * MIB, MIB);
        write_history(&options);
        edit(&dir.path().join(if rng.bool() { DATA_FILE } else { JOURNAL_FILE }), |bytes| {
            let start = rng.usize(..bytes.len());
            let len = rng.usize(..bytes.len() - start) >> rng.u32(..8);
            bytes[start..][..len].fill(rng.u8(..2));
        });
        check_history(&options);
    }
}

#[test]
fn one_wrong_byte_is_a_miss_that_is_counted() {
    let (dir, options) = small();
    let value = bytes(1, MIB as usize);
    open(&options).put("large", &value, None).unwrap();
    open(&options).put("other", "intact", None).unwrap();
    edit(&dir.path().join(DATA_FILE), |bytes| {
        let at = bytes.windows(32).position(|window| window == &value[..32]).unwrap();
        bytes[at + 700_000] ^= 1;
    });
    let store = open(&options);
    assert_eq!(store.get("large"), Ok(None));
    assert_eq!((store.usage().corruptions, store.usage().entries), (1, 1));
    assert_eq!(store.get("other").unwrap().unwrap(), "intact");
}

#[test]
fn either_file_from_an_earlier_run_brings_nothing_back() {
    for file in [JOURNAL_FILE, DATA_FILE] {
        let (dir, options) = small();
        open(&options).put("key", "old", None).unwrap();
        let earlier = fs::read(dir.path().join(file)).unwrap();
        open(&options).put("key", "new", None).unwrap();
        fs::write(dir.path().join(file), earlier).unwrap();
        let store = open(&options);
        assert_eq!(store.get("key"), Ok(None));
        assert!(
            file == DATA_FILE || store.recovery().start == Start::Cold(ColdReason::DamagedJournal)
        );
    }
}
