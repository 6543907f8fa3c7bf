//! Requests that overlap, and callers that go away.

use futures_lite::future::{block_on, poll_once};
use futures_util::future::join_all;
use ragfs_fs::FileSystem;
use ragfs_sim::files::TreeFs;

use crate::{cache, memory, path, read_until_hit, write};

#[test]
fn readers_of_one_missing_object_make_one_request_and_a_cancelled_leader_hands_over() {
    for cancels_leader in [false, true] {
        let (backend, file) = (TreeFs::new("merged"), path("/f"));
        let fs = cache(&backend, memory());
        write(&fs, "/f", "content");
        backend.hold_next();
        let mut readers: Vec<_> = (0..100).map(|_| fs.read(&file)).collect();
        assert!(readers.iter_mut().all(|reader| block_on(poll_once(reader)).is_none()));
        readers.drain(..usize::from(cancels_leader));
        backend.release();
        assert!(block_on(join_all(readers)).into_iter().all(|read| read.unwrap() == "content"));
        assert_eq!(backend.take_reads(), [1 + u64::from(cancels_leader), 0, 0]);
        assert!(cancels_leader || fs.metrics().inflight_backend_saved == 99);
    }
}

#[test]
fn a_mutation_runs_to_its_end_without_its_caller() {
    let backend = TreeFs::new("abandoned");
    let fs = cache(&backend, memory());
    write(&fs, "/f", "old");
    read_until_hit(&fs, "/f", "old");
    backend.hold_next();
    assert!(block_on(poll_once(fs.write(&path("/f"), "new".into()))).is_none());
    assert_eq!(crate::read(&fs, "/f").unwrap(), "new");
    backend.release();
    // Only once it has ended can a read do without the backend.
    let is_settled = || {
        read_until_hit(&fs, "/f", "new");
        std::thread::sleep(std::time::Duration::from_millis(5));
        backend.take_reads() == [0; 3]
    };
    assert!(std::iter::repeat_with(is_settled).take(2_000).any(|is_settled| is_settled));
}
