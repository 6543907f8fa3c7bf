//! The ragfs server, apart from its runtime.

pub mod config;
