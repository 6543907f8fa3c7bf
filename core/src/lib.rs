//! The engine of the ragfs store: a RAM tier over a few circular logs on disk.
//!
//! The engine owns no file, clock, thread or source of randomness. Its host
//! passes them in, as a [`Platform`] and a [`Disk`], so the same calls always
//! give the same results. Once it is open it allocates nothing.
//!
//! A host does four things, as `examples/bare_core` shows:
//!
//! 1. **Open.** It makes a [`Plan`] from [`Capacities`], then an [`Opening`],
//!    runs each [`Replay`], and gets an [`Engine`].
//! 2. **Serve.** Requests never block. A get answers, or returns the disk
//!    reads to perform ([`Lookup`]). A [`Mutation`] is polled until its log has
//!    room.
//! 3. **Flush.** It steps one [`Flusher`] for each log, for as long as the
//!    engine lives.
//! 4. **Close.** [`Engine::stop`], then [`Engine::close`] once the flushers end.

#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(not(test), deny(unused_crate_dependencies))]

extern crate alloc;

#[cfg(not(loom))]
use core::sync::atomic;

#[cfg(loom)]
use loom::sync::atomic;

mod aligned;
pub mod cluster;
mod engine;
mod error;
mod flusher;
mod format;
mod log;
mod memory;
mod platform;
mod sizing;
pub mod trust;

pub use aligned::AlignedBuf;
pub use engine::{
    AsKey, Boot, Clear, ColdReason, Engine, Fetch, Fetched, Head, HeadFetch, Key, Lookup, Mutation,
    Opening, Peek, Replay, Seen, Start, Usage, Version,
};
pub use error::{Error, OpenError};
pub use flusher::{Flusher, Next};
pub use format::{FORMAT_VERSION, MAX_KEY_LEN};
pub use log::DiskRead;
pub use platform::{Disk, Millis, Platform};
pub use sizing::{Capacities, Layout, Plan, SizeError};
