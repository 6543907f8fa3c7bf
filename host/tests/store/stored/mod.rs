//! Directories that this format version once wrote, which every build of it must open whole.
//! `write.rs` writes them.

mod history;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use futures_lite::future::block_on;
use ragfs_core::{Capacities, FORMAT_VERSION, Plan};
use ragfs_host::{ColdReason, DATA_FILE, JOURNAL_FILE, OpenError, Start, Store, crc32c};
use ragfs_sim::store::{Machine, Rig};
use tempfile::TempDir;

use self::history::{AGES, BRIEF, Change, archive, options};
use crate::directory::contents;

const VERSION_AT: usize = 12;
const BOOT_ID_AT: usize = 48;

fn unpack(ending: &str) -> TempDir {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut tar = Command::new("tar");
    assert!(
        tar.arg("-xzf").arg(archive(ending)).current_dir(dir.path()).status().unwrap().success()
    );
    dir
}

/// Each key's last change, with the value that it should have now.
fn expected(was_killed: bool) -> Vec<Change> {
    let mut last = history::last_changes();
    last.iter_mut().filter(|_| was_killed).for_each(|change| change.value = None);
    let keyed = |mut change: Change| {
        change.value.take_if(|_| change.ttl == Some(BRIEF));
        ((change.space, change.name.clone()), change)
    };
    BTreeMap::from_iter(history::changes().into_iter().chain(last).map(keyed))
        .into_values()
        .collect()
}

/// Changes the superblock, and mends its checksum.
fn amend(dir: &Path, at: usize, field: &[u8]) {
    let mut data = fs::read(dir.join(DATA_FILE)).unwrap();
    data[at..][..field.len()].copy_from_slice(field);
    let crc = crc32c(&[&data[12..512]]);
    data[8..12].copy_from_slice(&crc.to_le_bytes());
    fs::write(dir.join(DATA_FILE), data).unwrap();
}

#[test]
fn the_directory_that_was_closed_opens_whole_again_and_again() {
    let dir = unpack("clean");
    let expected = expected(false);
    // The expired value counts until it is read.
    for unread in [1, 0] {
        let store = Store::open(&options(dir.path())).unwrap();
        let recovery = store.recovery();
        assert_eq!((recovery.start, recovery.damaged_segments), (Start::Clean, 0));
        let entries = expected.iter().filter(|change| change.value.is_some()).count();
        assert_eq!(recovery.entries, entries as u64 + unread);
        assert!(store.usage().appended_bytes > 2 * store.usage().disk_capacity_bytes);
        for change in &expected {
            let value = block_on(store.get(change.key())).unwrap();
            assert!(value == change.value.clone().map(Into::into), "{}", change.name);
        }
    }
}

/// Only a simulated machine can have the boot id that the directory was written under.
#[test]
fn the_directory_that_was_killed_opens_whole_under_its_own_boot_id_and_cold_under_another() {
    let dir = unpack("killed");
    let options = options(dir.path());
    let plan = Plan::new(&Capacities {
        disk_capacity: Some(options.disk_capacity),
        memory_capacity: options.memory_budget(),
        l1_capacity: options.l1_capacity,
        region_size: options.region_size,
        append_shards: options.append_shards,
    })
    .unwrap();
    let [data, journal] =
        [DATA_FILE, JOURNAL_FILE].map(|name| fs::read(dir.path().join(name)).unwrap());
    let own_id = u128::from_le_bytes(*data[BOOT_ID_AT..].first_chunk().unwrap());

    for (boot_id, start) in
        [(own_id, Start::Crashed), (!own_id, Start::Cold(ColdReason::PowerLoss))]
    {
        let machine = Machine::new(0, &plan.layout.unwrap());
        machine.set_boot_id(boot_id);
        machine.tamper(|its_data, words| {
            its_data.copy_from_slice(&data);
            words.copy_from_slice(&Vec::from_iter(
                journal.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)),
            ));
        });
        Rig::live(&machine, &plan, |rig| {
            assert_eq!(rig.start, start);
            machine.advance(BRIEF.as_millis() as u64);
            for change in expected(true) {
                let value = change.value.as_ref().filter(|_| start == Start::Crashed);
                assert!(rig.get(change.key()).as_ref() == value, "{}", change.name);
            }
            let expires = rig.peek("expiring").head.and_then(|head| head.expires);
            let minutes_left = expires.map(|at| (at - rig.engine.now()).div_ceil(60_000));
            assert_eq!(minutes_left, (start == Start::Crashed).then_some(AGES.as_secs() / 60));
        });
    }
}

#[test]
fn the_directory_that_was_killed_starts_cold_on_this_machine() {
    let dir = unpack("killed");
    // In case it was written here, since the last boot.
    amend(dir.path(), BOOT_ID_AT, b"some other boot.");
    let recovery = Store::open(&options(dir.path())).unwrap().recovery();
    assert_eq!((recovery.start, recovery.entries), (Start::Cold(ColdReason::PowerLoss), 0));
}

#[test]
fn as_directories_of_a_newer_version_they_are_refused_untouched() {
    for (ending, has_journal) in [("clean", true), ("killed", true), ("clean", false)] {
        let (dir, newer) = (unpack(ending), FORMAT_VERSION + 1);
        amend(dir.path(), VERSION_AT, &newer.to_le_bytes());
        if !has_journal {
            fs::remove_file(dir.path().join(JOURNAL_FILE)).unwrap();
        }
        let before = contents(dir.path());
        let opened = Store::open(&options(dir.path()));
        assert!(matches!(opened, Err(OpenError::NewerFormat { version, .. }) if version == newer));
        assert!(contents(dir.path()) == before);
    }
}
