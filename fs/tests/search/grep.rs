//! What `grep` gives.

use futures_lite::future::block_on;
use ragfs_fs::search::{MAX_CONTEXT, MAX_LINE_LEN, MAX_PATTERN_LEN};
use ragfs_fs::*;
use serde_json::json;

use crate::fixture::{Fixture, path};

#[test]
fn options_choose_the_files() {
    let fs = Fixture::new("g/b g/A g/.dot g/d/x g/d/e/y g/dd/z");
    fs.put("g/binary", "g\n\0");
    for (start, json, expected) in [
        ("g", json!({}), "d/e/y d/x dd/z .dot A b"),
        ("g", json!({"recursive": false}), ".dot A b"),
        ("g", json!({"exclude_path": "/g/d"}), "dd/z .dot A b"),
        ("g", json!({"level_limit": 2}), "d/x dd/z .dot A b ..."),
        ("g", json!({"level_limit": 3, "node_limit": 6}), "d/e/y d/x dd/z .dot A b"),
        ("g", json!({"node_limit": 2}), "d/e/y d/x ..."),
        ("g/b", json!({}), "."),
    ] {
        let options = serde_json::from_value(json.clone()).unwrap();
        let found = block_on(fs.grep(&path(start), "^g", &options)).unwrap();
        let files = found.matches.iter().map(|found| found.file.as_str());
        let shown: Vec<_> = files.chain(found.truncated.then_some("...")).collect();
        assert_eq!(shown.join(" "), expected, "{json}");
    }
}

#[test]
fn it_equals_a_search_line_by_line_however_the_body_is_cut() {
    let (mut fs, mut rng) = (Fixture::new(""), fastrand::Rng::with_seed(1));
    let patterns = [
        "a", "", "^$", "^a", "b$", r"\Aa", r"a\z", r"a\s*b", "[^a]", "(?s)a.b", r"a\nb", r"\bé",
        "É",
    ];
    let atoms: [&[u8]; _] = [b"a", b"b", b"A", b" ", "é".as_bytes(), b"\xff"];
    for _ in 0..1000 {
        let mut line =
            || (0..rng.u8(..4)).flat_map(|_| rng.choice(atoms).unwrap().to_vec()).collect();
        let mut lines: Vec<Vec<u8>> = (0..12).map(|_| line()).collect();
        lines.truncate(rng.usize(..12));
        let mut content = if rng.bool() { "\u{feff}".into() } else { Vec::new() };
        for (index, line) in lines.iter().enumerate() {
            content.extend(line);
            if index + 1 < lines.len() || line.is_empty() || rng.bool() {
                content.extend(rng.choice(["\n", "\r\n"]).unwrap().bytes());
            }
        }
        fs.put("f", &content);

        let pattern = rng.choice(patterns).unwrap();
        let options = GrepOptions {
            case_insensitive: rng.bool(),
            node_limit: rng.bool().then(|| rng.usize(..4)),
            before_context: rng.usize(..3),
            after_context: rng.usize(..3),
            ..Default::default()
        };
        let mut regex = regex::bytes::RegexBuilder::new(pattern);
        let regex = regex.case_insensitive(options.case_insensitive).build().unwrap();
        let context = |at: usize| ContextLine {
            line: at as u64 + 1,
            content: String::from_utf8_lossy(&lines[at]).into(),
        };
        let mut all = (0..lines.len()).filter(|&at| regex.is_match(&lines[at])).map(|at| Match {
            file: "f".into(),
            path: path("f"),
            line: context(at).line,
            content: context(at).content,
            before_context: (at.saturating_sub(options.before_context)..at).map(context).collect(),
            after_context: (at + 1..lines.len()).take(options.after_context).map(context).collect(),
        });
        let matches = all.by_ref().take(options.node_limit.unwrap_or(99)).collect();
        let expected = Matches { matches, truncated: all.next().is_some() };
        for piece in [None, Some(1), Some(rng.usize(2..20))] {
            fs.piece = piece;
            let found = fs.grep_root(pattern, &options).unwrap();
            assert_eq!(found, expected, "{pattern} in {}, {piece:?}", content.escape_ascii());
        }
    }
}

#[test]
fn a_large_file_is_searched_in_its_turn_unless_it_ends_in_a_nul() {
    let (fs, text) = (Fixture::new(""), format!("needle\n{}needle\n", "hay\n".repeat(500_000)));
    fs.put("a", text.clone() + "\0");
    fs.put("b", "needle");
    fs.put("c", text);
    fs.put("d", "needle");
    for limit in [1, 4] {
        let options = GrepOptions { node_limit: Some(limit), ..Default::default() };
        let matches = fs.grep_root("needle", &options).unwrap().matches;
        let found: Vec<_> = matches.iter().map(|found| (found.file.as_str(), found.line)).collect();
        assert_eq!(found, [("b", 1), ("c", 1), ("c", 500_002), ("d", 1)][..limit]);
    }
}

#[test]
fn what_is_past_a_limit_is_refused_in_one_line() {
    let (fs, default) = (Fixture::new(""), GrepOptions::default());
    for (pattern, options) in [
        ("(\n", &default),
        (r"(\w{999}){999}", &default),
        (&"(".repeat(MAX_PATTERN_LEN), &default),
        (&"a".repeat(MAX_PATTERN_LEN + 1), &default),
        ("a", &GrepOptions { after_context: MAX_CONTEXT + 1, ..Default::default() }),
    ] {
        let error = fs.grep_root(pattern, options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidOperation);
        assert_eq!(error.to_string().lines().count(), 1);
    }
    fs.put("f", vec![b'x'; MAX_LINE_LEN + 1]);
    assert_eq!(fs.grep_root("a", &default).unwrap_err().kind(), ErrorKind::TooLarge);
}
