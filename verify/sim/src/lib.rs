//! Runs the real code against a model, on a simulated machine, from a seed.

pub mod store;
