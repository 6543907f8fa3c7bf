//! What the tests and benchmarks of ragfs share.

pub mod conformance;
pub mod harness;
pub mod history;
