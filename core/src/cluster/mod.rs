//! Which node of a cluster may serve a key.
//!
//! There is no leader. Each node keeps a [`View`] that only grows, and asks every other for
//! theirs. Its [`Ownership`] turns the answers into a lease and [`Holdings`], such that at most one
//! node serves a key at any time, and never from values that another may have replaced.
//! `docs/ownership.md` gives the reason for each rule.

mod holdings;
mod message;
mod ownership;
mod ring;
mod roll;
mod view;

pub use self::holdings::Holdings;
pub use self::message::{Answer, Ask, Stamp};
pub use self::ownership::{Fence, Ownership, RemoveError, Stored};
pub use self::ring::{Ring, position, vnodes};
pub use self::view::{Contact, Member, View};
use crate::Millis;

/// A node's UUID, as a number.
pub type NodeId = u128;

/// How long an answer counts, from when it was asked for.
pub const LEASE: Millis = 3_000;

/// How long a node that has restarted waits for all the others, before it starts cold.
pub const RESTART_WAIT: Millis = 30_000;
