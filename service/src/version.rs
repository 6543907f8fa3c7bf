//! Which build this is.

use serde_json::{Value, json};

/// For `--version`.
pub(crate) const LONG: &str = concat!(
    env!("CARGO_PKG_VERSION"),
    "\ncommit: ",
    env!("BUILT_COMMIT"),
    "\nrustc: ",
    env!("BUILT_RUSTC"),
    "\ntarget: ",
    env!("BUILT_TARGET"),
);

/// For `/version`, with the nine fields that Percas's client requires.
pub(crate) fn describe() -> Value {
    let time = |seconds: &str| {
        let time =
            seconds.parse().ok().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
        time.map_or("unknown".into(), |time| time.to_string())
    };
    let commit = env!("BUILT_COMMIT");
    json!({
        "branch": env!("BUILT_BRANCH"),
        "commit": commit,
        "commit_short": commit.get(..8).unwrap_or(commit),
        "clean": env!("BUILT_CLEAN") == "true",
        "source_time": time(env!("BUILT_SOURCE_TIME")),
        "build_time": time(env!("BUILT_BUILD_TIME")),
        "rustc": env!("BUILT_RUSTC"),
        "target": env!("BUILT_TARGET"),
        "version": env!("CARGO_PKG_VERSION"),
    })
}
