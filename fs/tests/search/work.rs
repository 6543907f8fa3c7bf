//! Which calls a search makes, and what it does when they fail.

use std::sync::atomic::Ordering::Relaxed;

use futures_lite::future::block_on;
use ragfs_fs::*;

use crate::fixture::{Fixture, path};

#[test]
fn fetches_go_side_by_side_and_a_limit_stops_them_early() {
    let fs = Fixture::new("");
    (0..600).for_each(|n| fs.put(&format!("{}/{n}", n % 20), "x"));
    block_on(fs.tree(&path("/"), &Default::default())).unwrap();
    assert_eq!((fs.take_calls().len(), fs.most_in_flight.load(Relaxed)), (21, 20));

    assert_eq!(fs.grep_root("x", &Default::default()).unwrap().matches.len(), 600);
    assert_eq!(fs.take_calls().len(), 621);
    assert!((128..=256).contains(&fs.most_in_flight.load(Relaxed)));

    fs.grep_root("x", &GrepOptions { node_limit: Some(1), ..Default::default() }).unwrap();
    assert_eq!(fs.take_calls(), ["/", "/0", "/0/0", "/0/100", "/1"]);
}

#[test]
fn glob_enters_only_where_a_match_can_be() {
    let fs = Fixture::new("a/b/c/d a/x/y ab/c");
    for (pattern, expected) in [
        ("*", &["/"][..]),
        ("*/c", &["/", "/a", "/ab"]),
        ("a/b/**", &["/", "/a", "/a/b", "/a/b/c"]),
    ] {
        block_on(fs.glob(&path("/"), pattern, &Default::default())).unwrap();
        assert_eq!(fs.take_calls(), expected);
    }
}

#[test]
fn what_vanishes_is_skipped_and_other_errors_fail() {
    for (name, left) in [("/d", 2), ("/f", 3)] {
        let mut fs = Fixture::new("d/a d/b f g");
        fs.failures.insert(name, ErrorKind::NotFound);
        assert_eq!(fs.grep_root("", &Default::default()).unwrap().matches.len(), left);
        fs.failures.insert(name, ErrorKind::Backend);
        assert_eq!(fs.grep_root("", &Default::default()), Err(ErrorKind::Backend.at(&path(name))));
    }
}

#[test]
fn warm_reads_each_file_up_to_the_size() {
    let fs = Fixture::new("a .b d/e/ d/f d/too-large");
    let mut reports = Vec::new();
    let warmed = block_on(fs.warm(&path("/"), 4, |warmed| reports.push(warmed.files))).unwrap();
    assert_eq!(warmed, Warmed { directories: 3, files: 3, bytes: 9, skipped: 1 });
    assert_eq!(reports, [1, 2, 3]);
    assert_eq!(fs.take_calls(), ["/", "/.b", "/a", "/d", "/d/e", "/d/f"]);
}
