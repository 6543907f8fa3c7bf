//! Stateright models of the real engine through repeated crashes, and of two processes' real
//! cached filesystems.
//!
//! `RAGFS_MODEL_EFFORT=N` takes the searches of crashes N - 1 steps deeper, makes the random runs
//! N times as many, and gives each search of sharing all the cases.

mod crashes;
mod remote;
mod sharing;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Mutex;

use futures_util::FutureExt;
use stateright::{Checker, Model};

fn effort() -> usize {
    std::env::var("RAGFS_MODEL_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

fn at_once<T>(work: impl Future<Output = T>) -> T {
    work.now_or_never().expect("it has nothing to wait for")
}

/// The hard cases that a search has got to.
#[derive(Default)]
struct Reached(Mutex<BTreeSet<&'static str>>);

impl Reached {
    fn note(&self, is_so: bool, case: &'static str) {
        if is_so {
            self.0.lock().unwrap().insert(case);
        }
    }

    fn assert_all(&self, cases: &[&str]) {
        let reached = self.0.lock().unwrap();
        assert!(cases.iter().all(|case| reached.contains(case)), "of {cases:?}, only {reached:?}");
    }
}

fn judge<M, C: Checker<M>>(checker: C) -> C
where
    M: Model<Action: Clone + Debug + PartialEq, State: Clone + Debug + Hash + PartialEq>,
{
    let checker = checker.join();
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    println!("{name}: {} states, {} steps", checker.unique_state_count(), checker.state_count());
    checker.assert_properties();
    checker
}
