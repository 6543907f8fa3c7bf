//! The port's counts.

use super::commands::COMMANDS;
use crate::metrics::Count;

/// One worker's counts.
#[repr(align(128))]
pub(super) struct Tally {
    /// In the order of `COMMANDS`.
    pub commands: [Count; COMMANDS.len()],
    pub errors: Count,
    pub forwards: Count,
    pub failed_forwards: Count,
}

impl Default for Tally {
    fn default() -> Self {
        let (errors, forwards, failed_forwards) = Default::default();
        Self {
            commands: std::array::from_fn(|_| Count::default()),
            errors,
            forwards,
            failed_forwards,
        }
    }
}

impl super::Shared {
    /// How often each command has been run, by its name.
    pub fn commands(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let commands = COMMANDS.iter().enumerate();
        commands.map(|(at, command)| (command.name, self.sum(|tally| &tally.commands[at])))
    }

    /// The other counts, each with its name and meaning.
    pub fn counters(&self) -> [(&'static str, &'static str, u64); 3] {
        [
            ("resp_errors", "Error replies on the RESP port.", self.sum(|it| &it.errors)),
            ("resp_forwards", "Keys that were sent to their owner.", self.sum(|it| &it.forwards)),
            ("resp_failed_forwards", "Those with no answer.", self.sum(|it| &it.failed_forwards)),
        ]
    }

    fn sum(&self, count: impl Fn(&Tally) -> &Count) -> u64 {
        self.tallies.iter().map(|tally| count(tally).get()).sum()
    }
}
