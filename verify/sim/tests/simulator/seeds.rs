//! A quick run of the simulator. `ragfs-sim` runs as many seeds as you like.

use ragfs_sim::store::{self, Coverage};

#[test]
fn the_promises_hold_and_the_hard_cases_come_up() {
    let mut seen = Coverage::default();
    for seed in 0..2_000 {
        match store::run(seed) {
            Ok(report) => seen += report.coverage,
            Err(failure) => panic!("ragfs-sim --seed {seed} --runs 1: {}", failure.reason),
        }
    }
    let Coverage { hits, log_wraps, copied_bytes, reads_that_lost_a_race, write_errors, .. } = seen;
    let counts = [hits, log_wraps, copied_bytes, reads_that_lost_a_race, write_errors];
    let deaths = [seen.kills, seen.kills_in_recovery, seen.power_losses];
    assert!(counts.iter().chain(&deaths).all(|&count| count > 100), "{seen:?}");
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let digests = || (0..50).map(|seed| store::run(seed).unwrap().digest).collect::<Vec<_>>();
    let first = digests();
    assert_eq!(first, digests());
    assert_ne!(first[0], first[1]);
}
