//! The store on the simulated machine.

mod dead_stay_dead;
mod seeds;
