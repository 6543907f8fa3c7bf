//! Runs the simulator over a range of seeds.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use ragfs_sim::{Report, files, store};

/// Runs the real store and cached filesystem against models, while all around them fails.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run, counting up from the first.
    #[arg(long, default_value_t = 1_000)]
    runs: u64,
    /// Run seeds for this long instead.
    #[arg(long, conflicts_with = "runs")]
    minutes: Option<u32>,
    /// Simulate only this, rather than both for each seed.
    #[arg(long)]
    only: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Store,
    Files,
}

fn main() -> ExitCode {
    let args = Args::parse();
    // A failure is a panic, which is reported below with its steps.
    std::panic::set_hook(Box::new(|_| ()));
    let began = Instant::now();
    let goes_on = |runs| match args.minutes {
        Some(minutes) => began.elapsed() < Duration::from_mins(minutes.into()),
        None => runs < args.runs,
    };
    let (mut runs, mut total) = (0, Report::default());
    while goes_on(runs) {
        let seed = args.seed.wrapping_add(runs);
        for part in args.only.as_ref().map_or(Part::value_variants(), std::slice::from_ref) {
            let outcome = match part {
                Part::Store => store::run(seed),
                Part::Files => files::run(seed),
            };
            match outcome {
                Ok(report) => total += report,
                Err(failure) => {
                    failure.steps.iter().for_each(|step| println!("{step}"));
                    println!("seed {seed} failed: {}", failure.reason);
                    println!("to repeat it: ragfs-sim --seed {seed} --runs 1");
                    return ExitCode::FAILURE;
                }
            }
        }
        runs += 1;
    }
    total.coverage.iter().for_each(|(case, times)| println!("{times:>14} {case}"));
    println!("{runs} runs from seed {} passed", args.seed);
    println!("digest {:016x}", total.digest);
    eprintln!("took {:.1?}", began.elapsed());
    ExitCode::SUCCESS
}
