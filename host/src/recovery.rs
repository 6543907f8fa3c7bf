//! What an open found.

use std::fmt;
use std::time::Duration;

use ragfs_core::Start;

/// What a store recovered. It displays as one line for a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    /// How the last run ended.
    pub start: Start,
    /// The entries that were kept.
    pub entries: u64,
    /// Segments whose summaries were unreadable. All that was older in their logs was dropped.
    pub damaged_segments: u64,
    /// Whether the data file had lost its end, and with it the logs that reached there.
    pub was_truncated: bool,
    /// How long the open took.
    pub took: Duration,
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let stop = match self.start {
            Start::Cold(reason) => {
                return write!(f, "cold start, as {reason}: recovered 0 entries");
            }
            Start::Clean => "a clean stop",
            Start::Crashed => "an unclean stop",
        };
        let is_whole = self.damaged_segments == 0 && !self.was_truncated;
        let warmth = if is_whole { "warm" } else { "partly warm" };
        write!(
            f,
            "{warmth} start after {stop}: recovered {} entries in {:.0?}",
            self.entries, self.took
        )?;
        if self.was_truncated {
            write!(f, "; the data file was truncated")?;
        }
        if self.damaged_segments > 0 {
            let count = self.damaged_segments;
            write!(
                f,
                "; {count} damaged segments were dropped, with all that was older in their logs"
            )?;
        }
        Ok(())
    }
}
