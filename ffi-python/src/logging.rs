//! Warnings, such as that a provider is down, for Python's logger `ragfs`.
//!
//! They wait for the end of the next call, as they may come from a thread without the GIL.

use std::sync::Mutex;
use std::{io, mem};

use pyo3::prelude::*;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const MAX_WAITING: usize = 100;

/// Only ever tried, since a fork may leave it locked.
static WAITING: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Writer;

impl io::Write for Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let waiting = (0..1_000).find_map(|_| WAITING.try_lock().ok());
        if let Some(mut waiting) = waiting.filter(|waiting| waiting.len() < MAX_WAITING) {
            waiting.push(String::from_utf8_lossy(line).trim().into());
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start() {
    let format = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    let subscriber = format.with_ansi(false).with_writer(|| Writer).finish();
    _ = subscriber.with(Targets::new().with_target("ragfs", Level::WARN)).try_init();
}

pub fn flush(py: Python) -> PyResult<()> {
    let lines = WAITING.try_lock().map(|mut waiting| mem::take(&mut *waiting)).unwrap_or_default();
    for line in lines {
        let logger = py.import("logging")?.call_method1("getLogger", ("ragfs",))?;
        logger.call_method1("warning", ("%s", line))?;
    }
    Ok(())
}
