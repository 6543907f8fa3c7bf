//! The ragfs server, apart from its runtime.
//!
//! A binary implements [`Shell`] and calls [`main`]. The main thread accepts
//! connections and hands each to a worker thread, where the shell's runtime
//! serves it against the one shared store.

mod allocator;
mod budget;
mod cli;
mod cluster;
pub mod config;
mod engine;
mod error;
mod http;
mod metrics;
mod resp;
mod server;
mod shell;
mod telemetry;
mod version;

pub use cli::main;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use server::fuzzing::RespPort;
pub use shell::{Placement, Shell};
