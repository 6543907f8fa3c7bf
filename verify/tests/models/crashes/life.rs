//! One process: it opens the engine on an image, and does a few things in turn.

use std::task::Poll;

use ragfs_core::{
    Boot, Disk, Engine, Fetched, Flusher, Layout, Lookup, Mutation, Next, Opening, Plan, Usage,
};

use super::machine::{Image, Machine, SECTOR};
use crate::at_once;

/// Three marks seal a segment, and fill the journal. Four large values make a lap.
pub const LAYOUT: Layout = Layout {
    block: SECTOR,
    logs: 1,
    log_bytes: 3072,
    segment_bytes: 256,
    segment_marks: 3,
    journal_marks: 4,
    directory_len: 8,
    max_record: 1024,
};

const PLAN: Plan = Plan {
    layout: Some(LAYOUT),
    stripes: 1,
    ram_bytes: 0,
    index_buckets: 2,
    tag_bits: 32,
    chunk_bytes: 2 * SECTOR,
};

/// The second key's values are large enough to come in pieces.
const KEYS: [(&str, usize); 2] = [("small", 100), ("large", 600)];

/// The version that each key has.
pub type Held = [Option<u8>; KEYS.len()];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A key, and a version that it has never had.
    Put(usize, u8),
    Delete(usize),
    /// It makes the value worth copying forward.
    Get(usize),
    Clear,
    /// One job of the flusher.
    Step,
    /// Time passes until the flusher has no job left.
    Settle,
    Close,
}

/// What came of the last op, or of opening if there was none.
pub struct Outcome {
    /// What a kill in its midst can leave.
    pub trail: Vec<Image>,
    pub image: Image,
    pub held: Held,
    pub usage: Usage,
    /// Those of this op alone.
    pub evictions: u64,
    pub damaged_segments: u64,
}

/// `life` tells this process from every earlier one.
pub fn live(image: &Image, life: u64, ops: &[Op]) -> Outcome {
    let machine = &Machine::new(image.clone());
    if ops.is_empty() {
        machine.start_trail();
    }
    let boot = Boot { entropy: [life, 0], id: image.boot_id, sector: SECTOR };
    let mut opening = at_once(Opening::begin(&PLAN, machine, &mut { machine }, boot)).unwrap();
    let damaged_segments = opening.replays().map(|it| at_once(it.run(&mut { machine }))).sum();
    let engine = &opening.finish();
    let mut process = Process { engine, flusher: engine.flusher(0), machine, held: None };
    let mut evicted_before = 0;
    if let Some((last, earlier)) = ops.split_last() {
        earlier.iter().for_each(|&op| process.run(op));
        evicted_before = engine.usage().evictions;
        machine.start_trail();
        process.run(*last);
    }
    let (trail, image, usage) = (machine.take_trail(), machine.image(), engine.usage());
    let held = process.held.unwrap_or_else(|| process.look());
    let evictions = usage.evictions - evicted_before;
    Outcome { trail, image, held, usage, evictions, damaged_segments }
}

struct Process<'a> {
    engine: &'a Engine<&'a Machine>,
    flusher: Flusher<'a, &'a Machine>,
    machine: &'a Machine,
    /// What it held when it was closed.
    held: Option<Held>,
}

impl Process<'_> {
    fn run(&mut self, op: Op) {
        let engine = self.engine;
        match op {
            Op::Put(key, version) => {
                let (key, len) = KEYS[key];
                self.apply(engine.put(key, &vec![version; len], None).unwrap());
            }
            Op::Delete(key) => self.apply(engine.delete(KEYS[key].0).unwrap()),
            Op::Get(key) => _ = self.get(key),
            Op::Clear => {
                let clear = engine.clear().unwrap();
                self.wait_for(|| clear.poll(0));
            }
            Op::Step => _ = self.step(),
            Op::Settle => self.settle(),
            Op::Close => {
                self.held = Some(self.look());
                engine.stop();
                self.settle();
                at_once(engine.close(&mut self.machine)).unwrap();
            }
        }
    }

    fn look(&self) -> Held {
        std::array::from_fn(|key| self.get(key))
    }

    fn get(&self, key: usize) -> Option<u8> {
        let (key, len) = KEYS[key];
        let Ok(Lookup::Fetch(fetch)) = self.engine.get(key, usize::MAX, |_| ()) else {
            return None;
        };
        let mut buf = vec![0; fetch.buffer_len()];
        for read in fetch.start(&mut buf) {
            at_once({ self.machine }.read(read.offset, &mut buf[read.range])).unwrap();
        }
        let Fetched::Hit(range) = fetch.finish(Some(&buf)) else {
            panic!("the index points at no value of {key}");
        };
        assert_eq!(buf[range.clone()], vec![buf[range.start]; len], "{key} has the wrong bytes");
        Some(buf[range.start])
    }

    fn apply(&mut self, mut mutation: Mutation<&Machine>) {
        self.wait_for(|| mutation.poll().map(Result::unwrap));
    }

    fn wait_for(&mut self, mut poll: impl FnMut() -> Poll<()>) {
        for _ in 0..100 {
            if poll().is_ready() {
                return;
            }
            assert_eq!(self.step(), Next::Step, "a writer waits for nothing");
        }
        panic!("the flusher works on and on, and makes no room");
    }

    fn settle(&mut self) {
        for _ in 0..100 {
            match self.step() {
                Next::Step => {}
                Next::Sleep(Some(time)) => self.machine.now.update(|now| now + time),
                Next::Sleep(None) | Next::Stop => return,
            }
        }
        panic!("the flusher never rests");
    }

    fn step(&mut self) -> Next {
        at_once(self.flusher.step(&mut self.machine))
    }
}
