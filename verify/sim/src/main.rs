//! Runs the simulator over a range of seeds.

use std::hash::{DefaultHasher, Hasher};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use ragfs_sim::store::{self, Coverage};

/// Runs the real ragfs core against a model, on a disk that fails.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run, counting up from the first.
    #[arg(long, default_value_t = 1_000)]
    runs: u64,
}

fn main() -> ExitCode {
    let args = Args::parse();
    // A failure is a panic, which is reported below with its steps.
    std::panic::set_hook(Box::new(|_| ()));
    let began = Instant::now();
    let (mut digest, mut coverage) = (DefaultHasher::new(), Coverage::default());
    for seed in (0..args.runs).map(|run| args.seed.wrapping_add(run)) {
        match store::run(seed) {
            Ok(report) => {
                digest.write_u64(report.digest);
                coverage += report.coverage;
            }
            Err(failure) => {
                failure.steps.iter().for_each(|step| println!("{step}"));
                println!("seed {seed} failed: {}", failure.reason);
                println!("to repeat it: ragfs-sim --seed {seed} --runs 1");
                return ExitCode::FAILURE;
            }
        }
    }
    println!("{} runs from seed {} passed: {coverage:?}", args.runs, args.seed);
    println!("digest {:016x}", digest.finish());
    eprintln!("took {:.1?}", began.elapsed());
    ExitCode::SUCCESS
}
