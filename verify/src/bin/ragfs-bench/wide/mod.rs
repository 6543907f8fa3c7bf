//! Inputs far from those that have targets, through every interface.

mod sizes;
mod trees;

pub use self::sizes::run as sizes;
pub use self::trees::run as trees;
