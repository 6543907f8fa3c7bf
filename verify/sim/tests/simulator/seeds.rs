//! A quick run of the simulator. `ragfs-sim` runs as many seeds as you like.

use ragfs_sim::{Failure, Report, store};

type Run = fn(u64) -> Result<Report, Failure>;

fn pass(run: Run, seeds: impl IntoIterator<Item = u64>) -> Report {
    let mut total = Report::default();
    for seed in seeds {
        total += run(seed).unwrap_or_else(|failure| {
            panic!("ragfs-sim --seed {seed} --runs 1: {}", failure.reason)
        });
    }
    total
}

/// Each of the `cases` that the runs count must come up often.
fn assert_covered(report: &Report, cases: usize) {
    assert_eq!(report.coverage.values().filter(|&&times| times > 100).count(), cases, "{report:?}");
}

fn assert_repeatable(run: Run) {
    assert_eq!(pass(run, 0..50), pass(run, 0..50));
    assert_ne!(pass(run, [0]).digest, pass(run, [1]).digest);
}

#[test]
fn the_stores_promises_hold_and_the_hard_cases_come_up() {
    assert_covered(&pass(store::run, 0..1_000), 20);
}

#[test]
fn a_seed_always_gives_the_same_run_of_the_store() {
    assert_repeatable(store::run);
}

#[test]
fn the_seeds_that_once_failed_pass() {
    // A power loss, behind a clean superblock that had missed a write or been put back.
    pass(store::run, [1648, 1824, 1998, 2307, 2397, 4163]);
}

#[cfg(feature = "full")]
mod filesystem {
    use ragfs_sim::files;

    use super::*;

    #[test]
    fn the_promises_hold_and_the_hard_cases_come_up() {
        assert_covered(&pass(files::run, 0..500), 11);
    }

    #[test]
    fn a_seed_always_gives_the_same_run() {
        assert_repeatable(files::run);
    }
}
