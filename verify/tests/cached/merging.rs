//! Requests that overlap, and callers that go away.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_lite::future::{block_on, poll_once};
use futures_lite::stream;
use futures_util::future::join_all;
use ragfs_fs::{Body, FileSystem, WriteMode};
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

#[test]
fn a_local_file_that_is_back_is_not_missing_because_an_earlier_read_found_it_so() {
    let (backend, file) = (TreeFs::local("back"), path("/f"));
    let fs = cache(&backend, memory());
    write(&*backend, "/f", "old");
    let (mut first, mut second) = (fs.read(&file), fs.read(&file));
    // The file goes between the first read's `stat` and its `open`.
    backend.hold_next();
    assert!(block_on(poll_once(&mut first)).is_none());
    block_on(backend.remove(&file)).unwrap();
    backend.release();
    backend.hold_next();
    assert!(block_on(poll_once(&mut first)).is_none());

    write(&*backend, "/f", "new");
    assert!(block_on(poll_once(&mut second)).is_none());
    backend.release();
    assert!(block_on(first).is_err());
    assert_eq!(block_on(second).unwrap(), "new");
}

#[test]
fn a_mutation_that_panics_may_yet_land() {
    let backend = TreeFs::new("panicked");
    let fs = cache(&backend, memory());
    let body = Body::Stream(Box::pin(stream::poll_fn(|_| panic!("injected"))));
    let doomed = || block_on(fs.write_with(&path("/f"), body, WriteMode::Replace));
    catch_unwind(AssertUnwindSafe(doomed)).unwrap_err();
    for content in ["early", "late"] {
        write(&*backend, "/f", content);
        assert_eq!(crate::read(&fs, "/f").unwrap(), content);
    }
}
