//! Results that would take too much memory are refused, with the way to ask for less.

use futures_lite::future::block_on;
use ragfs_fs::search::MAX_RESULT_BYTES;
use ragfs_fs::*;

use crate::fixture::{Fixture, path};

fn assert_refused<T>(outcome: Result<T>, advice: &str) {
    let error = outcome.err().expect("it is refused");
    assert!(error.kind() == ErrorKind::TooLarge && error.to_string().contains(advice), "{error}");
}

#[test]
fn too_many_entries_are_refused_and_pages_of_them_are_not() {
    // Long paths, so that few entries are needed.
    let (fs, dir) = (Fixture::new(""), vec!["d".repeat(250); 15].join("/"));
    let count = MAX_RESULT_BYTES / dir.len();
    for n in 0..count {
        // A link is far cheaper than a file, and a file can have only so many.
        let (first, name) = (format!("{dir}/{}", n - n % 1000), format!("{dir}/{n}"));
        match n % 1000 {
            0 => fs.put(&name, ""),
            _ => std::fs::hard_link(fs.dir.path().join(first), fs.dir.path().join(name)).unwrap(),
        }
    }
    let (root, dir) = (FsPath::root(), path(&dir));
    assert_refused(block_on(fs.read_dir(&dir, &Default::default())), "limit and offset");
    assert_refused(block_on(fs.tree(&root, &Default::default())), "node_limit and offset");
    assert_refused(block_on(fs.glob(&dir, "*", &Default::default())), "page_size");
    let last_page = ListOptions { offset: count - 10, ..Default::default() };
    assert_eq!(block_on(fs.read_dir(&dir, &last_page)).unwrap().entries.len(), 10);
}

#[test]
fn too_many_matches_or_too_much_context_is_refused() {
    let (fs, line) = (Fixture::new(""), "x".repeat(999) + "\n");
    let before = GrepOptions { before_context: 1000, ..Default::default() };
    let after = GrepOptions { after_context: 1000, ..Default::default() };
    // No file is too much alone, and what a binary file seemed to have doesn't count.
    fs.put("a", line.repeat(600));
    fs.put("binary", line.repeat(2000) + "\0");
    for options in [&before, &after] {
        assert_eq!(fs.grep_root("x", options).unwrap().matches.len(), 600);
    }
    fs.put("b", line.repeat(600));
    for options in [&before, &after] {
        assert_refused(fs.grep_root("x", options), "set node_limit");
    }
    fs.put("c", "\n".repeat(10_000_000));
    assert_refused(fs.grep_root("^", &Default::default()), "set node_limit");
    let some = GrepOptions { node_limit: Some(5_000), ..Default::default() };
    assert!(fs.grep_root("^", &some).unwrap().truncated);
}
