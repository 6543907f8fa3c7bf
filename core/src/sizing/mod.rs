//! Turns capacities into the fixed size of everything.

mod layout;
mod plan;
#[cfg(test)]
mod tests;

pub use layout::Layout;
pub use plan::Plan;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// What a user asks for. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacities {
    /// All of the store's files. `None` leaves the RAM tier to work alone.
    pub disk_capacity: Option<u64>,
    /// All of the store's memory.
    pub memory_capacity: u64,
    /// The RAM tier's part of that. `None` is automatic, and 0 turns it off.
    pub l1_capacity: Option<u64>,
    /// The largest record: a 32-byte header, a key and a value.
    pub region_size: u64,
    /// The number of logs.
    pub append_shards: usize,
}

/// A setting that can't work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeError {
    /// The setting is under the least that would work with the others.
    #[error("{setting} is {given}, and must be at least {least}")]
    TooSmall {
        /// A field of [`Capacities`].
        setting: &'static str,
        /// Its value.
        given: u64,
        /// The least value that works.
        least: u64,
    },
    /// The setting is over its limit.
    #[error("{setting} is {given}, and must be at most {most}")]
    TooLarge {
        /// A field of [`Capacities`].
        setting: &'static str,
        /// Its value.
        given: u64,
        /// The greatest value that works.
        most: u64,
    },
}

fn require(setting: &'static str, given: u64, least: u64, most: u64) -> Result<(), SizeError> {
    if given < least {
        Err(SizeError::TooSmall { setting, given, least })
    } else if given > most {
        Err(SizeError::TooLarge { setting, given, most })
    } else {
        Ok(())
    }
}
