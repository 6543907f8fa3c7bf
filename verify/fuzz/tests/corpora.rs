//! Replays the inputs that `run.sh` has kept. A corpus has one a line, in base64.

use base64::prelude::{BASE64_STANDARD, Engine};

/// Those that once failed, each after its target's name.
const FAILED: &str = include_str!("../corpora/failed.txt");

fn replay(name: &str, corpus: &str, target: fn(&[u8])) {
    assert!(corpus.lines().count() >= 10, "the corpus has been lost");
    let failed = FAILED.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    for line in failed.chain(corpus.lines()) {
        let input = BASE64_STANDARD.decode(line).unwrap();
        assert!(std::panic::catch_unwind(|| target(&input)).is_ok(), "it fails on {line}");
    }
}

macro_rules! corpora {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            let corpus = include_str!(concat!("../corpora/", stringify!($target), ".txt"));
            replay(stringify!($target), corpus, ragfs_fuzz::$target);
        }
    )*};
}

corpora!(records, summaries, journal, envelopes, resp, paths, gossip, c_calls);
