//! A line on a terminal's standard error, while work takes long.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bytesize::ByteSize;

const INTERVAL: Duration = Duration::from_millis(500);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Its line is gone once it is dropped.
pub(super) struct Progress {
    text: Arc<Mutex<String>>,
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub fn start(text: &str) -> Self {
        Self::start_if(true, text)
    }

    /// For work that may itself use the terminal.
    pub fn start_if(is_wanted: bool, text: &str) -> Self {
        let text = Arc::new(Mutex::new(text.to_owned()));
        let painter = (is_wanted && io::stderr().is_terminal()).then(|| {
            let ((stop, stopped), text, began) = (mpsc::channel(), text.clone(), Instant::now());
            let paint = move || {
                let mut clear = "";
                while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let text = text.lock().expect("no holder panics").clone();
                    _ = write!(
                        io::stderr(),
                        "{CLEAR_LINE}{text} ({} s)",
                        began.elapsed().as_secs()
                    );
                    clear = CLEAR_LINE;
                }
                _ = write!(io::stderr(), "{clear}");
            };
            (stop, thread::spawn(paint))
        });
        Self { text, painter }
    }

    pub fn set(&self, text: String) {
        *self.text.lock().expect("no holder panics") = text;
    }

    /// Shows how much of `reader` has been read.
    pub fn count<R: Read>(&self, reader: R) -> impl Read {
        Counted { reader, bytes: 0, progress: self }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            _ = painter.join();
        }
    }
}

struct Counted<'a, R> {
    reader: R,
    bytes: u64,
    progress: &'a Progress,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buf)?;
        self.bytes += len as u64;
        self.progress.set(format!("copied {}", ByteSize(self.bytes)));
        Ok(len)
    }
}
