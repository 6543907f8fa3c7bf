//! The data directory: its lock, its size, and whose files are in it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ragfs_host::{ColdReason, DATA_FILE, JOURNAL_FILE, OpenError, Start, Store, crc32c};

use crate::{MIB, open, small};

pub fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_second_open_is_refused_before_it_changes_a_byte() {
    let (dir, mut options) = small();
    let first = open(&options);
    let before = contents(dir.path());
    options.disk_capacity *= 2;
    assert!(matches!(Store::open(&options), Err(OpenError::InUse(_))));
    assert!(contents(dir.path()) == before);
    first.put("still", "works", None).unwrap();
}

#[test]
fn an_open_waits_for_a_store_that_is_going() {
    let (_dir, options) = small();
    let first = open(&options);
    first.put("key", "value", None).unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(200));
        drop(first);
    });
    assert_eq!(open(&options).get("key").unwrap().unwrap(), "value");
}

#[test]
fn our_files_are_private_and_fit_and_others_are_left_alone() {
    let (dir, mut options) = small();
    fs::write(dir.path().join("cache2.data"), "not ours").unwrap();
    for capacity in [16 * MIB, 11 * MIB + 1, 20 * MIB] {
        options.disk_capacity = capacity;
        let store = open(&options);
        assert!(
            capacity == 16 * MIB
                || store.recovery().start == Start::Cold(ColdReason::LayoutChanged)
        );
        assert_eq!(store.get(9_999_u32.to_le_bytes()), Ok(None));
        (0..10_000_u32).for_each(|n| store.put(n.to_le_bytes(), [0; 4_000], None).unwrap());
        store.close().unwrap();

        let ours = [DATA_FILE, JOURNAL_FILE].map(|name| dir.path().join(name).metadata().unwrap());
        assert!(ours.iter().all(|file| file.mode() & 0o777 == 0o600));
        assert!(ours.iter().map(|file| file.len()).sum::<u64>() <= capacity);
    }
    assert_eq!(dir.path().read_dir().unwrap().count(), 3);
    assert_eq!(fs::read(dir.path().join("cache2.data")).unwrap(), b"not ours");
}

#[test]
fn a_newer_format_is_refused_untouched_but_only_under_a_valid_checksum() {
    let (dir, mut options) = small();
    drop(open(&options));
    let path = dir.path().join(DATA_FILE);
    let mut bytes = fs::read(&path).unwrap();
    bytes[12] = 2;
    let unchecked = bytes.clone();
    let crc = crc32c(&[&bytes[12..512]]);
    bytes[8..12].copy_from_slice(&crc.to_le_bytes());
    fs::write(&path, bytes).unwrap();

    let before = contents(dir.path());
    options.disk_capacity = 12 * MIB;
    assert!(matches!(Store::open(&options), Err(OpenError::NewerFormat { version: 2, .. })));
    assert!(contents(dir.path()) == before);

    fs::write(&path, unchecked).unwrap();
    assert_eq!(open(&options).recovery().start, Start::Cold(ColdReason::DamagedHeader));
}

#[test]
fn the_checksum_is_crc32c() {
    assert_eq!(crc32c(&[b"1234", b"", b"56789"]), 0xe306_9283);
}
