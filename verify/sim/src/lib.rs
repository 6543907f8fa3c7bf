//! Runs the real code against a model, on a simulated machine, from a seed.

#[cfg(feature = "full")]
pub mod files;
mod record;
pub mod store;

pub use record::{Failure, Report};
