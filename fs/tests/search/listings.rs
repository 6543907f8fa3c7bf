//! What `read_dir`, `tree` and `glob` give.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::time::{Duration, UNIX_EPOCH};

use futures_lite::future::block_on;
use ragfs_fs::search::MAX_PATTERN_LEN;
use ragfs_fs::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::fixture::{Fixture, path};

fn options<T: DeserializeOwned>(json: &Value) -> T {
    T::deserialize(json).unwrap()
}

/// The relative paths, and `...` if a limit cut some off.
fn shown(found: Result<Entries>) -> String {
    let found = found.unwrap();
    let paths = found.entries.iter().map(|entry| entry.rel_path.as_str());
    paths.chain(found.truncated.then_some("...")).collect::<Vec<_>>().join(" ")
}

#[test]
fn read_dir_sorts_and_pages() {
    let fs = Fixture::new("f2 b Éb .dot f10 B éa a z/ Y/");
    for (name, seconds) in [("Y", 2), ("z", 1), ("f2", 1), ("b", 2), ("a", 2)] {
        let time = UNIX_EPOCH + Duration::from_secs(seconds);
        File::open(fs.dir.path().join(name)).unwrap().set_modified(time).unwrap();
    }
    for (json, expected) in [
        (json!({}), "Y z .dot a B b f10 f2 éa Éb"),
        (json!({"sort_order": "desc"}), "z Y Éb éa f2 f10 b B a .dot"),
        (json!({"sort_by": "mtime", "limit": 5}), "z Y f2 a b ..."),
        (json!({"offset": 8, "limit": 2}), "éa Éb"),
        (json!({"offset": 99}), ""),
        (json!({"limit": 0}), "..."),
    ] {
        assert_eq!(shown(block_on(fs.read_dir(&path("/"), &options(&json)))), expected, "{json}");
    }
}

#[test]
fn tree_is_in_preorder_and_says_when_it_is_cut() {
    let fs = Fixture::new("t/a t/.dot t/.git/x t/d/e/.only t/d/f");
    for (json, expected) in [
        (json!({}), ".git .git/x d d/e d/f a"),
        (json!({"show_hidden": true}), ".git .git/x d d/e d/e/.only d/f .dot a"),
        (json!({"directories_only": true}), ".git d d/e"),
        (json!({"sort_order": "desc"}), "d d/e d/f .git .git/x a"),
        (json!({"offset": 1, "node_limit": 2}), ".git/x d ..."),
        (json!({"offset": 4, "node_limit": 2}), "d/f a"),
        (json!({"level_limit": 0}), "..."),
        (json!({"level_limit": 1}), ".git d a ..."),
        (json!({"level_limit": 2}), ".git .git/x d d/e d/f a"),
    ] {
        assert_eq!(shown(block_on(fs.tree(&path("t"), &options(&json)))), expected, "{json}");
    }
    for (start, kind) in [("t/a", ErrorKind::NotADirectory), ("x", ErrorKind::NotFound)] {
        assert_eq!(block_on(fs.tree(&path(start), &Default::default())).unwrap_err().kind(), kind);
    }
}

#[test]
fn tree_equals_a_recursive_read_dir_on_a_random_tree() {
    fn recurse(fs: &dyn FileSystem, dir: &FsPath, all: &mut Vec<FsPath>) {
        for entry in block_on(fs.read_dir(dir, &Default::default())).unwrap().entries {
            all.push(entry.path.clone());
            if entry.metadata.is_dir {
                recurse(fs, &entry.path, all);
            }
        }
    }
    let (fs, mut rng) = (Fixture::new(""), fastrand::Rng::with_seed(1));
    for _ in 0..400 {
        let dir: String = (0..rng.u8(..6)).map(|_| format!("{}/", rng.u8(..6))).collect();
        fs.put(&(dir + "file"), "");
    }
    let mut expected = Vec::new();
    recurse(&fs, &path("/"), &mut expected);
    for limit in [0, 1, 7, 100, expected.len()] {
        let options = TreeOptions { node_limit: Some(limit), ..Default::default() };
        let tree = block_on(fs.tree(&path("/"), &options)).unwrap();
        assert!(tree.entries.iter().map(|entry| &entry.path).eq(&expected[..limit]));
        assert_eq!(tree.truncated, limit < expected.len());
    }
}

#[test]
fn no_walk_enters_a_link() {
    let fs = Fixture::new("d/f");
    symlink("..", fs.dir.path().join("d/up")).unwrap();
    assert_eq!(shown(block_on(fs.tree(&path("/"), &Default::default()))), "d d/up d/f");
}

#[test]
fn glob_matches_whole_relative_paths() {
    let fs = Fixture::new("g/B.md g/a.md g/a/b.md g/a/c/d.txt g/.h.md g/文.md g/x*");
    let glob = |pattern, json| block_on(fs.glob(&path("g"), pattern, &options(&json)));
    for (pattern, expected) in [
        ("*", "B.md a a.md x* 文.md"),
        ("**/*.md", "B.md a/b.md a.md 文.md"),
        ("?.md", "B.md a.md 文.md"),
        ("./a/**", "a/b.md a/c a/c/d.txt"),
        ("[aB].md", "B.md a.md"),
        ("{a/c/*,B.*}", "B.md a/c/d.txt"),
        ("x\\*", "x*"),
        ("b.md", ""),
    ] {
        assert_eq!(shown(glob(pattern, json!({}))), expected, "{pattern}");
    }
    assert_eq!(shown(glob(".*", json!({"show_hidden": true}))), ".h.md");
    assert_eq!(shown(glob("**/a*", json!({"level_limit": 1}))), "a a.md ...");

    let long = "a".repeat(MAX_PATTERN_LEN + 1);
    let nested = "{".repeat(MAX_PATTERN_LEN / 2 - 1) + "a" + &"}".repeat(MAX_PATTERN_LEN / 2 - 1);
    for (pattern, json) in [
        ("", json!({})),
        ("[a", json!({})),
        (&long, json!({})),
        (&nested, json!({})),
        ("*", json!({"page_size": 0})),
        ("*", json!({"continuation_token": "junk"})),
    ] {
        assert_eq!(glob(pattern, json).unwrap_err().kind(), ErrorKind::InvalidOperation);
    }
}

#[test]
fn globs_pages_add_up_to_the_whole() {
    let fs = Fixture::new("a/b/c a/b.c a.b/c a-b b/ c");
    let glob = |options: &_| block_on(fs.glob(&path("/"), "**", options)).unwrap();
    let whole = glob(&GlobOptions::default()).entries;
    for size in 1..=whole.len() {
        let mut options = GlobOptions { page_size: Some(size), ..Default::default() };
        for expected in whole.chunks(size) {
            let page = glob(&options);
            assert_eq!(page.entries, expected);
            assert_eq!(
                [page.truncated, page.next_token.is_some()],
                [expected.last() != whole.last(); 2]
            );
            options.continuation_token = page.next_token;
        }
    }
}

#[test]
fn an_absolute_glob_starts_at_the_root() {
    let fs = Fixture::new("a/b a/c/d e");
    let glob = |start| block_on(fs.glob(&path(start), "/a/*", &GlobOptions::default()));
    assert_eq!(shown(glob("/")), "a/b a/c");
    assert!(glob("a").unwrap_err().to_string().contains("it starts with /"));
}
