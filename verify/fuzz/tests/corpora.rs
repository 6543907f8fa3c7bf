//! Replays the inputs that `run.sh` has kept. A corpus has one a line, in base64.

use base64::prelude::{BASE64_STANDARD, Engine};

fn replay(corpus: &str, target: fn(&[u8])) {
    assert!(corpus.lines().count() >= 10, "the corpus has been lost");
    for line in corpus.lines() {
        let input = BASE64_STANDARD.decode(line).unwrap();
        assert!(std::panic::catch_unwind(|| target(&input)).is_ok(), "it fails on {line}");
    }
}

macro_rules! corpora {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            let corpus = concat!(
                include_str!(concat!("../corpora/", stringify!($target), ".txt")),
                include_str!(concat!("../corpora/", stringify!($target), ".failed.txt")),
            );
            replay(corpus, ragfs_fuzz::$target);
        }
    )*};
}

corpora!(records, summaries, journal, envelopes, resp, paths, gossip, c_calls);
