//! Runs the real core against a model, on a simulated machine, from a seed.
//!
//! A run is several lives of one store. Each life opens it, serves concurrent
//! clients, and ends in a clean stop, a kill or a power loss. The last two can
//! strike between any two journal words or disk sectors, recovery included.

mod client;
mod life;
mod machine;
mod model;
mod rig;
mod scheduler;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::machine::{Faults, Machine};
pub use self::rig::Rig;
pub use self::world::Coverage;
use self::world::World;

/// What a run did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    /// A hash of every answer that the store gave.
    pub digest: u64,
    /// How often the interesting things happened.
    pub coverage: Coverage,
}

/// A broken promise.
#[derive(Debug)]
pub struct Failure {
    /// Which, and how.
    pub reason: String,
    /// Everything that led to it.
    pub steps: Vec<String>,
}

/// Runs one seed. The same seed always gives the same result.
pub fn run(seed: u64) -> Result<Report, Failure> {
    // Writing steps down is slow, so only a failure is run again for them.
    run_world(&World::new(seed, false)).or_else(|_| run_world(&World::new(seed, true)))
}

fn run_world(world: &World) -> Result<Report, Failure> {
    catch_unwind(AssertUnwindSafe(|| (0..world.below(8) + 3).for_each(|_| life::live(world))))
        .map(|()| world.report())
        .map_err(|panic| {
            let text = panic.downcast_ref::<&str>().map(|&text| text.to_owned());
            let reason = text.or_else(|| panic.downcast_ref::<String>().cloned());
            Failure { reason: reason.unwrap_or_default(), steps: world.take_steps() }
        })
}
