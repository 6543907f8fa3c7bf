//! From open to close: recovery, and the threads that flush the logs.

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;
use std::{io, panic};

use parking_lot::Mutex;
use ragfs_core::{Boot, Engine, Opening, Start};

use crate::files::{FileDisk, Files};
use crate::platform::Os;
use crate::{OpenError, Options, Recovery, block_on, system};

/// An open store. The last handle to go closes it.
pub(crate) struct Running {
    pub engine: Arc<Engine<Os>>,
    pub recovery: Recovery,
    /// `None` once closed.
    flushers: Mutex<Option<Vec<JoinHandle<()>>>>,
}

impl Running {
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        let began = Instant::now();
        let plan = options.plan()?;
        let dir = options.data_dir.as_deref().unwrap_or(Path::new(""));
        let files =
            plan.layout.map(|layout| Files::open(dir, &layout).map(Arc::new)).transpose()?;
        let random = || getrandom::u64().map_err(|error| refused("draw a secret", error.into()));
        let boot = Boot {
            entropy: [random()?, random()?],
            id: system::boot_id(),
            sector: files.as_ref().map_or(1, |files| files.data.sector()),
        };

        let os = Os::new(files.clone(), plan.layout.map_or(0, |layout| layout.logs));
        let files = files.as_deref();
        let mut opening = block_on(Opening::begin(&plan, os, &mut FileDisk(files), boot))
            .map_err(|error| OpenError::from_core(error, dir))?;
        let was_cut = files.is_some_and(|files| opening.discard_beyond(files.found_len));
        let damaged_segments = replay(&mut opening, files).map_err(no_thread)?;
        let start = opening.start();
        let engine = Arc::new(opening.finish());
        let recovery = Recovery {
            start,
            entries: engine.usage().entries,
            damaged_segments,
            was_truncated: was_cut && !matches!(start, Start::Cold(_)),
            took: began.elapsed(),
        };

        let mut running = Self { engine, recovery, flushers: Mutex::new(Some(Vec::new())) };
        for log in 0..running.engine.logs() {
            let engine = running.engine.clone();
            let thread = thread::Builder::new().name(format!("ragfs-log-{log}"));
            let flusher = thread.spawn(move || flush(&engine, log)).map_err(no_thread)?;
            running.flushers.get_mut().get_or_insert_default().push(flusher);
        }
        Ok(running)
    }

    pub fn close(&self) -> io::Result<()> {
        // Held throughout, so that a second caller returns only when all is done.
        let mut flushers = self.flushers.lock();
        let Some(threads) = flushers.take() else { return Ok(()) };
        self.engine.stop();
        let panics = threads.into_iter().filter_map(|thread| thread.join().err()).count();
        let Some(files) = self.engine.platform().files.as_deref() else { return Ok(()) };
        let closed = match panics {
            0 => block_on(self.engine.close(&mut FileDisk(Some(files)))),
            _ => Err(io::Error::other("a log's thread has panicked")),
        };
        closed.and(files.unlock())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::error!("cannot close the store cleanly: {error}");
        }
    }
}

/// Replays the logs side by side, and counts their damaged segments.
fn replay(opening: &mut Opening<Os>, files: Option<&Files>) -> io::Result<u64> {
    thread::scope(|scope| {
        let threads = opening.replays().map(|replay| {
            thread::Builder::new()
                .spawn_scoped(scope, move || block_on(replay.run(&mut FileDisk(files))))
        });
        let threads = threads.collect::<io::Result<Vec<_>>>()?.into_iter();
        Ok(threads
            .map(|thread| thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
            .sum())
    })
}

fn flush(engine: &Engine<Os>, log: usize) {
    // After a panic, writers must get an error rather than wait for ever.
    let _stop = StopOnDrop(engine);
    let mut disk = FileDisk(engine.platform().files.as_deref());
    let mut flusher = engine.flusher(log);
    engine.platform().signals.run_flusher(log, || block_on(flusher.step(&mut disk)));
}

struct StopOnDrop<'a>(&'a Engine<Os>);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

fn no_thread(error: io::Error) -> OpenError {
    refused("start a thread", error)
}

fn refused(action: &str, error: io::Error) -> OpenError {
    OpenError::Io { action: action.into(), error }
}
