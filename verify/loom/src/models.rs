//! Loom models: the store and the cached filesystem under every schedule of their threads, up to
//! a number of preemptions. `run.sh` runs them.
//!
//! The core is built with loom's atomics. The rest can't be, as it has files, timers and threads of
//! its own, so the source files that matter are compiled here, over `stand_ins`.

#[cfg(not(loom))]
compile_error!("these models need `--cfg loom`: run verify/loom/run.sh");

extern crate self as getrandom;
extern crate self as parking_lot;
extern crate self as ragfs_fs;
extern crate self as ragfs_host;
extern crate self as ragfs_providers;
extern crate self as tokio;

mod biased_lock;
mod explore;
mod filesystem;
mod history;
mod primitives;
#[allow(
    dead_code,
    unused_imports,
    unfulfilled_lint_expectations,
    reason = "the models use only part of it"
)]
mod product;
#[allow(dead_code, reason = "the models use only part of it")]
#[path = "../../tests/models/remote.rs"]
mod remote;
mod stand_ins;
mod store;

use self::biased_lock::{AtomicUsize, pause, per_thread};
use self::primitives::{Mutex, RawMutex};
use self::product::*;
use self::stand_ins::*;
