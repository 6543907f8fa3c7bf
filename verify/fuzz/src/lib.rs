//! The fuzz targets. Each takes any bytes, and panics if a parser breaks a promise.
//!
//! `run.sh` runs them under libFuzzer, and `tests/corpora.rs` replays the inputs that it kept.
//! A parser that is private to its crate is compiled here from its own file.

mod c_calls;
mod envelopes;
mod gossip;
mod input;
mod paths;
mod resp;
mod store;

// What those files expect at the root of their crates.
use ragfs_core::{Key, Layout, Millis, Platform};
use ragfs_fs::{Error, ErrorKind, FsPath, Listing, Metadata, Result};

pub use self::c_calls::c_calls;
pub use self::envelopes::envelopes;
use self::gossip::config;
pub use self::gossip::gossip;
pub use self::paths::paths;
pub use self::resp::resp;
pub use self::store::{journal, records, summaries};

/// Runs `work`, which must never hold over `limit` bytes on this thread.
fn within_memory<T>(limit: usize, work: impl FnOnce() -> T) -> T {
    let mut output = None;
    let peak = allocation_counter::measure(|| output = Some(work())).bytes_max;
    assert!(peak <= limit as u64, "it took {peak} bytes, where {limit} should do");
    output.expect("it has run")
}
