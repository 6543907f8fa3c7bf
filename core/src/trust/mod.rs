//! What the cached filesystem knows for itself, so that it needn't believe its
//! provider: what may be cached, what has changed, and what was right when.
//!
//! Both tables are fixed in size. A collision in either only costs a check.

mod generations;
mod ledger;
mod policy;

pub use self::generations::{Generations, Stamp};
pub use self::ledger::{Ledger, Proof};
pub use self::policy::{bypass_reason, is_summary};
