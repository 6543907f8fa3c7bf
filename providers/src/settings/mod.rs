//! Reads settings from JSON: a provider's, and those of the files that hold them.

pub mod expand;
pub mod input;
mod provider;
mod section;

use std::fmt::Display;

pub use self::section::Section;

/// Why settings were refused: one line that names the key, and never a value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// What reading settings gives.
pub type Result<T> = std::result::Result<T, Error>;

fn invalid(fault: impl Display) -> Error {
    Error(input::one_line(&fault.to_string()))
}
