//! What the commands that talk to a server print, and how they end.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::process::ExitCode;

/// Why a command ended early, or without success.
pub(super) enum Stop {
    /// Whoever read the output has had enough.
    PipeClosed,
    NoMatch,
    /// The key has no value.
    Miss,
    /// Its errors have been shown.
    Reported,
    Failed(String),
}

impl Stop {
    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// Shows a failure, which exits with `failure`.
pub(super) fn finish(program: &str, outcome: Result<(), Stop>, failure: u8) -> ExitCode {
    match outcome {
        Ok(()) | Err(Stop::PipeClosed) => ExitCode::SUCCESS,
        Err(Stop::NoMatch | Stop::Reported) => ExitCode::FAILURE,
        Err(Stop::Miss) => ExitCode::from(3),
        Err(Stop::Failed(cause)) => {
            warn(program, &cause);
            ExitCode::from(failure)
        }
    }
}

pub(super) fn warn(program: &str, message: &str) {
    _ = writeln!(io::stderr(), "{program}: {}", escape(message));
}

/// Standard output.
pub(super) struct Output {
    out: BufWriter<StdoutLock<'static>>,
    pub is_terminal: bool,
}

impl Output {
    pub fn new() -> Self {
        Self { out: BufWriter::new(io::stdout().lock()), is_terminal: io::stdout().is_terminal() }
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.out.write_all(bytes).map_err(unwritable)
    }

    /// A terminal gets no control characters, which could drive it. A pipe gets the text as it is.
    pub fn line(&mut self, text: &str) -> Result<(), Stop> {
        let escaped = self.is_terminal.then(|| escape(text));
        writeln!(self.out, "{}", escaped.as_deref().unwrap_or(text)).map_err(unwritable)
    }

    pub fn flush(&mut self) -> Result<(), Stop> {
        self.out.flush().map_err(unwritable)
    }
}

fn unwritable(error: io::Error) -> Stop {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Stop::PipeClosed,
        _ => Stop::failed(format_args!("cannot write the output: {error}")),
    }
}

/// Spells out each control character but the tab.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() && character != '\t' {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped
}
