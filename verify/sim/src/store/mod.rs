//! The real core against a model, on a simulated machine.
//!
//! A run is several lives of one store. Each life opens it, serves concurrent
//! clients, and ends in a clean stop, a kill or a power loss. The last two can
//! strike between any two journal words or disk sectors, recovery included.

mod client;
mod disk;
mod life;
mod machine;
mod mishaps;
mod model;
mod requests;
mod rig;
mod scheduler;
mod world;

pub use self::disk::Faults;
pub use self::machine::Machine;
pub use self::rig::Rig;
use self::world::World;
use crate::record::{self, Failure, Report};

/// Runs one seed. The same seed always gives the same result.
pub fn run(seed: u64) -> Result<Report, Failure> {
    record::of(|record| {
        let world = World::new(seed, record);
        for _ in 0..world.below(8) + 3 {
            life::live(&world);
            mishaps::befall(&world);
        }
    })
}
