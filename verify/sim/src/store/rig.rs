//! The simulated store under manual control, for tests of one scenario.

use std::task::Poll;

use ragfs_core::{Error, Flusher, Key, Layout, Millis, Mutation, Next, Plan, Seen, Start};

use super::requests::{self, SimEngine};
use super::scheduler::run_alone;
use super::{Machine, life};

/// One life of a store with one log. Nothing is written until a test says so or a put needs room.
pub struct Rig<'a> {
    /// The engine itself.
    pub engine: &'a SimEngine<'a>,
    /// How this life started.
    pub start: Start,
    flusher: Flusher<'a, &'a Machine>,
}

impl Rig<'_> {
    /// A log of 32 KiB, in segments of 2 KiB or 8 marks.
    pub const LAYOUT: Layout = Layout {
        block: 512,
        logs: 1,
        log_bytes: 32 << 10,
        segment_bytes: 2 << 10,
        segment_marks: 8,
        journal_marks: 16,
        directory_len: 256,
        max_record: 8 << 10,
    };

    /// No RAM tier, and an index with room and long tags.
    pub const PLAN: Plan = Plan {
        layout: Some(Self::LAYOUT),
        stripes: 1,
        ram_bytes: 0,
        index_buckets: 256,
        tag_bits: 32,
        chunk_bytes: 2 << 10,
    };

    /// Opens the store and runs `life`. Unless that closes it, the process is then killed.
    pub fn live<T>(machine: &Machine, plan: &Plan, life: impl FnOnce(&mut Rig) -> T) -> T {
        let (engine, start) = Self::open(machine, plan);
        let output = life(&mut Rig { engine: &engine, start, flusher: engine.flusher(0) });
        machine.kill();
        output
    }

    /// Opens a store that is never dropped, so that an interruption can use it.
    pub fn for_ever(machine: Machine) -> Rig<'static> {
        let (engine, start) = Self::open(Box::leak(Box::new(machine)), &Self::PLAN);
        let engine = &*Box::leak(Box::new(engine));
        Rig { engine, start, flusher: engine.flusher(0) }
    }

    fn open<'m>(machine: &'m Machine, plan: &Plan) -> (SimEngine<'m>, Start) {
        machine.restart();
        run_alone(machine, life::open(machine, plan)).flatten().expect("the store opens")
    }

    /// Starts to open the store, and is killed after that many journal words and disk sectors.
    pub fn die_while_opening(machine: &Machine, steps: u64) {
        machine.restart();
        machine.kill_after(steps);
        run_alone(machine, life::open(machine, &Self::PLAN));
    }

    /// The key's value.
    pub fn get<'k>(&self, key: impl Into<Key<'k>>) -> Option<String> {
        let got = run_alone(self.engine.platform(), requests::get(self.engine, key.into()));
        got?.expect("the store is open").0.map(|value| String::from_utf8_lossy(&value).into())
    }

    /// What the key holds, short of its value.
    pub fn peek(&self, key: &str) -> Seen {
        let seen = run_alone(self.engine.platform(), requests::peek(self.engine, key.into()));
        seen.expect("the process lives").expect("the store is open")
    }

    /// Puts a value that doesn't expire.
    pub fn put(&mut self, key: &str, value: &str) {
        self.try_put(key, value, None).expect("the put succeeds");
    }

    /// Puts a value.
    pub fn try_put(&mut self, key: &str, value: &str, ttl: Option<Millis>) -> Result<(), Error> {
        self.finish(self.engine.put(key.as_bytes(), value.as_bytes(), ttl)?)
    }

    /// Deletes a key.
    pub fn delete(&mut self, key: &str) {
        let delete = self.engine.delete(key.as_bytes());
        delete.and_then(|delete| self.finish(delete)).expect("the delete succeeds");
    }

    /// Has the flusher do one job, if it has one.
    pub fn step(&mut self) -> Next {
        let mut machine = *self.engine.platform();
        run_alone(machine, self.flusher.step(&mut machine)).unwrap_or(Next::Stop)
    }

    /// Lets the flusher work, and time pass, until it has nothing left to do.
    pub fn settle(&mut self) {
        loop {
            match self.step() {
                Next::Step => {}
                Next::Sleep(Some(time)) => self.engine.platform().advance(time),
                Next::Sleep(None) | Next::Stop => return,
            }
        }
    }

    /// Stops cleanly, unless the process dies first.
    pub fn close(&mut self) {
        self.engine.stop();
        self.settle();
        let mut machine = *self.engine.platform();
        assert_ne!(run_alone(machine, self.engine.close(&mut machine)), Some(Err(())));
    }

    /// Polls a mutation to its end, with the flusher making room.
    pub fn finish(&mut self, mut mutation: Mutation<&Machine>) -> Result<(), Error> {
        loop {
            match mutation.poll() {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => assert_eq!(self.step(), Next::Step, "a writer waits for nothing"),
            }
        }
    }
}
