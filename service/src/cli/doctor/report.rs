//! A line for each check, as it ends.

use std::fmt::Display;
use std::io::{self, Write};

use ragfs_fs::config::input::one_line;

use crate::error::Fatal;

/// What a check found.
pub(super) enum Finding {
    Ok(String),
    /// The server would start, and be slower than it could be.
    Warning {
        cause: String,
        fix: String,
    },
    Failure {
        cause: String,
        fix: String,
    },
}

impl Finding {
    pub fn warning(cause: impl Display, fix: impl Display) -> Self {
        Self::Warning { cause: cause.to_string(), fix: fix.to_string() }
    }

    pub fn failure(cause: impl Display, fix: impl Display) -> Self {
        Self::Failure { cause: cause.to_string(), fix: fix.to_string() }
    }
}

#[derive(Default)]
pub(super) struct Report {
    failed: Vec<String>,
}

impl Report {
    pub fn add(&mut self, check: &str, finding: Finding) {
        let (verdict, detail, fix) = match finding {
            Finding::Ok(detail) => ("ok", detail, None),
            Finding::Warning { cause, fix } => ("warn", cause, Some(fix)),
            Finding::Failure { cause, fix } => {
                self.failed.push(check.into());
                ("FAIL", cause, Some(fix))
            }
        };
        // The exit code must be right even if nobody reads this.
        _ = writeln!(io::stdout(), "{verdict:<5} {check}: {}", one_line(&detail));
        if let Some(fix) = fix {
            _ = writeln!(io::stdout(), "      fix: {}", one_line(&fix));
        }
    }

    pub fn finish(self) -> Result<(), Fatal> {
        if self.failed.is_empty() {
            return Ok(());
        }
        Err(Fatal::Command(format!("these checks failed: {}", self.failed.join(", "))))
    }
}
