//! A host with no operating system: one thread, a disk in memory, and a clock that it winds itself.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::task::Poll;

use futures_lite::future::block_on;
use ragfs_core::{
    Boot, Disk, Engine, Error, Fetched, Flusher, Layout, Lookup, Millis, Mutation, Next, Opening,
    Plan, Platform,
};

pub struct Board {
    disk: RefCell<Vec<u8>>,
    /// On real hardware, memory that outlasts a reset of the program.
    journal: Vec<Cell<u64>>,
    clock: Cell<Millis>,
}

impl Platform for &Board {
    type Lock = spin::mutex::SpinMutex<()>;
    type StripeLock = spin::RwLock<()>;

    fn now(&self) -> Millis {
        self.clock.get()
    }

    fn load(&self, word: usize) -> u64 {
        self.journal[word].get()
    }

    fn store(&self, word: usize, value: u64) {
        self.journal[word].set(value);
    }

    // Nothing sleeps here: the one thread steps the flusher whenever a writer waits.
    fn wake_flusher(&self, _log: usize) {}
    fn wake_writers(&self, _log: usize) {}
}

impl Disk for &Board {
    type Error = Infallible;

    async fn read(&mut self, offset: u64, buf: &mut [u8]) -> Result<(), Infallible> {
        buf.copy_from_slice(&self.disk.borrow()[offset as usize..][..buf.len()]);
        Ok(())
    }

    async fn write(&mut self, offset: u64, buf: &[u8]) -> Result<(), Infallible> {
        self.disk.borrow_mut()[offset as usize..][..buf.len()].copy_from_slice(buf);
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl Board {
    pub fn new(layout: &Layout) -> Self {
        Self {
            disk: vec![0; layout.data_bytes() as usize].into(),
            journal: vec![Cell::new(0); layout.journal_words()],
            clock: Cell::new(0),
        }
    }

    pub fn open(mut self: &Self, plan: &Plan) -> Engine<&Self> {
        // A real host draws the entropy afresh.
        let boot = Boot { entropy: [1, 2], id: 1, sector: 512 };
        let mut opening = block_on(Opening::begin(plan, self, &mut self, boot)).expect("it opens");
        for replay in opening.replays() {
            block_on(replay.run(&mut self));
        }
        opening.finish()
    }
}

/// An engine, and the flushers that it needs.
pub struct Driver<'a> {
    board: &'a Board,
    engine: &'a Engine<&'a Board>,
    flushers: Vec<Flusher<'a, &'a Board>>,
}

impl<'a> Driver<'a> {
    pub fn new(engine: &'a Engine<&'a Board>) -> Self {
        let flushers = (0..engine.logs()).map(|log| engine.flusher(log)).collect();
        Self { board: engine.platform(), engine, flushers }
    }

    /// Finishes a put or a delete.
    pub fn apply(&mut self, mut mutation: Mutation<&Board>) -> Result<(), Error> {
        loop {
            match mutation.poll() {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => _ = block_on(self.flushers[mutation.log()].step(&mut self.board)),
            }
        }
    }

    /// The key's value, somewhere in `buf`. One that doesn't fit there is a miss.
    pub fn get<'b>(&mut self, key: &[u8], buf: &'b mut [u8]) -> Result<Option<&'b [u8]>, Error> {
        loop {
            let max_len = buf.len();
            let copy = |value: &[u8]| {
                buf[..value.len()].copy_from_slice(value);
                value.len()
            };
            let fetch = match self.engine.get(key, max_len, copy)? {
                Lookup::Hit(len) => return Ok(Some(&buf[..len])),
                Lookup::Miss | Lookup::Over(_) => return Ok(None),
                Lookup::Fetch(fetch) => fetch,
            };
            for read in fetch.start(buf) {
                let Ok(()) = block_on(self.board.read(read.offset, &mut buf[read.range]));
            }
            match fetch.finish(Some(buf)) {
                Fetched::Hit(range) => return Ok(Some(&buf[range])),
                Fetched::Miss => return Ok(None),
                Fetched::Moved => {}
            }
        }
    }

    /// Runs the flushers until all is written.
    pub fn settle(&mut self) {
        for flusher in &mut self.flushers {
            loop {
                match block_on(flusher.step(&mut self.board)) {
                    Next::Step => {}
                    Next::Sleep(Some(time)) => self.board.clock.update(|now| now + time),
                    Next::Sleep(None) | Next::Stop => break,
                }
            }
        }
    }

    pub fn close(&mut self) {
        self.engine.stop();
        self.settle();
        let Ok(()) = block_on(self.engine.close(&mut self.board));
    }
}
