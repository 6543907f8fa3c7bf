//! Which node of a cluster may serve a key.

mod ring;

pub use self::ring::{Ring, position, vnodes};

/// A node's UUID, as a number.
pub type NodeId = u128;
