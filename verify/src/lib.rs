//! What checks ragfs: the simulator, and what the tests and benchmarks share.

pub mod conformance;
pub mod harness;
pub mod sim;
