//! A local directory, which others may edit, and the store as the provider.

use std::fs;
use std::sync::Arc;

use futures_lite::future::block_on;
use ragfs_fs::backend::LocalFs;
use ragfs_fs::{CacheStatus, FileSystem, WriteMode};
use ragfs_host::{DATA_FILE, Options};
use ragfs_providers::StoreProvider;
use ragfs_sim::files::TreeFs;
use ragfs_verify::harness::{scratch_dir, value};

use crate::{cache, fetch, memory, names, path, read, read_until_hit, write};

#[test]
fn the_cache_over_a_directory_conforms() {
    let dir = scratch_dir();
    let backend = Arc::new(LocalFs::new(dir.path()).unwrap().with_sync(false));
    block_on(ragfs_verify::conformance::check_backend(&cache(&backend, memory())));
}

#[test]
fn edits_behind_the_caches_back_show_at_once() {
    let dir = scratch_dir();
    let fs = cache(&Arc::new(LocalFs::new(dir.path()).unwrap()), memory());
    let file = dir.path().join("d/f");
    fs::create_dir(dir.path().join("d")).and(fs::write(&file, "0")).unwrap();
    for version in 1..10 {
        read_until_hit(&fs, "/d/f", &(version - 1).to_string());
        assert_eq!(names(&fs, "/d").len(), version);
        // The same size, the same inode, and even the same time.
        let modified = file.metadata().unwrap().modified().unwrap();
        fs::write(&file, version.to_string()).unwrap();
        fs::File::open(&file).unwrap().set_modified(modified).unwrap();
        fs::write(dir.path().join(format!("d/{version}")), "").unwrap();
        assert_eq!(
            (read(&fs, "/d/f").unwrap(), names(&fs, "/d").len()),
            (version.to_string(), version + 1)
        );
    }
    fs::remove_file(&file).unwrap();
    assert_eq!(read(&fs, "/d/f"), None);
}

#[test]
fn a_listing_shows_our_own_append() {
    let dir = scratch_dir();
    let fs = cache(&Arc::new(LocalFs::new(dir.path()).unwrap()), memory());
    write(&fs, "/d/f", "x");
    let size = || block_on(fs.list(&path("/d"))).unwrap().entries[0].metadata.size;
    while fs.metrics().hits == 0 {
        assert_eq!(size(), 1);
    }
    block_on(fs.write_with(&path("/d/f"), "yz".into(), WriteMode::Append)).unwrap();
    assert_eq!(size(), 3);
}

#[test]
fn a_cached_directory_that_is_moved_out_and_linked_to_is_out_of_reach() {
    let (root, outside) = (scratch_dir(), scratch_dir());
    let backend = Arc::new(LocalFs::new(root.path()).unwrap());
    let fs = cache(&backend, memory());
    write(&fs, "/d/f", "x");
    read_until_hit(&fs, "/d/f", "x");
    fs::rename(root.path().join("d"), outside.path().join("d")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("d"), root.path().join("d")).unwrap();
    assert_eq!(
        block_on(fs.read(&path("/d/f"))),
        Err(block_on(backend.read(&path("/d/f"))).unwrap_err())
    );
}

#[test]
fn a_restart_is_warm_and_a_wrong_byte_in_the_store_never_gets_out() {
    let (dir, backend) = (scratch_dir(), TreeFs::new("stored"));
    let mut options = Options::new(dir.path());
    (options.disk_capacity, options.region_size) = (16 << 20, 2 << 20);
    let start = || cache(&backend, Arc::new(StoreProvider::open(&options).unwrap()));
    let large: String = value("large", 1 << 19).iter().map(|byte| format!("{byte:02x}")).collect();
    let fs = start();
    for (file, content) in [("/large", large.as_str()), ("/kept", "same"), ("/edited", "old")] {
        write(&fs, file, content);
        read_until_hit(&fs, file, content);
    }
    block_on(fs.close());

    write(&*backend, "/edited", "new");
    let mut bytes = fs::read(dir.path().join(DATA_FILE)).unwrap();
    let at = bytes.windows(64).position(|window| window == &large.as_bytes()[..64]).unwrap();
    bytes[at + 500_000] ^= 1;
    fs::write(dir.path().join(DATA_FILE), bytes).unwrap();

    let fs = start();
    assert_eq!(fetch(&fs, "/kept"), Some(("same".into(), CacheStatus::Hit)));
    assert_eq!(fetch(&fs, "/edited"), Some(("new".into(), CacheStatus::Stale)));
    assert!(fetch(&fs, "/large") == Some((large, CacheStatus::Miss)));
}

#[test]
fn a_root_that_is_replaced_is_followed() {
    let dir = scratch_dir();
    let root = dir.path().join("docs");
    fs::create_dir(&root).unwrap();
    let fs = cache(&Arc::new(LocalFs::new(&root).unwrap()), memory());
    write(&fs, "/f", "old");
    read_until_hit(&fs, "/f", "old");
    fs::rename(&root, dir.path().join("docs.old")).and(fs::create_dir(&root)).unwrap();
    assert_eq!(read(&fs, "/f"), None);
    write(&fs, "/g", "new");
    assert_eq!(fs::read(root.join("g")).unwrap(), b"new");
}
