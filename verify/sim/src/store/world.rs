//! One run's settings, drawn from its seed, and its record of what happened.

use std::cell::{Cell, RefCell};
use std::fmt::Arguments;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{AddAssign, Deref};

use ragfs_core::{Layout, Plan};

use super::model::Model;
use super::{Faults, Machine, Report};

/// Counts that show that the runs get to the hard cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Coverage {
    pub requests: u64,
    pub hits: u64,
    pub log_wraps: u64,
    pub copied_bytes: u64,
    pub reads_that_lost_a_race: u64,
    pub write_errors: u64,
    pub kills: u64,
    pub kills_in_recovery: u64,
    pub power_losses: u64,
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.hits += other.hits;
        self.log_wraps += other.log_wraps;
        self.copied_bytes += other.copied_bytes;
        self.reads_that_lost_a_race += other.reads_that_lost_a_race;
        self.write_errors += other.write_errors;
        self.kills += other.kills;
        self.kills_in_recovery += other.kills_in_recovery;
        self.power_losses += other.power_losses;
    }
}

pub(super) struct World {
    pub machine: Machine,
    pub layout: Layout,
    /// A sound disk and a roomy index, so that a needless miss can be told
    /// from a fair one. Otherwise only old and wrong values are failures.
    pub is_strict: bool,
    pub model: RefCell<Model>,
    pub coverage: RefCell<Coverage>,
    pub next_version: Cell<u64>,
    /// The keys that the store held when its last life ended.
    pub held: RefCell<Vec<usize>>,
    /// Whether that life ended in a clean stop.
    pub is_synced: Cell<bool>,
    digest: RefCell<DefaultHasher>,
    steps: Option<RefCell<Vec<String>>>,
}

impl World {
    pub fn new(seed: u64, keeps_steps: bool) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let is_strict = rng.bool();
        let block = 512 << rng.u32(..2);
        let segment_marks = 2 << rng.u32(..4);
        let segment_bytes = rng.u64(256..3_000);
        let max_record = rng.usize(200..6_000);
        let least = max_record as u64 + 3 * segment_bytes + 256 + block;
        let log_bytes = (least + (rng.u64(..60_000) >> rng.u32(..4))).next_multiple_of(block);
        let layout = Layout {
            block: block as usize,
            logs: rng.usize(1..=3),
            log_bytes,
            segment_bytes,
            segment_marks,
            journal_marks: segment_marks << rng.u32(1..3),
            directory_len: if is_strict { log_bytes as usize / 48 } else { rng.usize(5..100) },
            max_record,
        };
        let keys = 2 << rng.u32(..7);
        Self {
            machine: Machine::new(rng.u64(..), &layout),
            layout,
            is_strict,
            model: Model::new(keys, &layout, is_strict).into(),
            coverage: RefCell::default(),
            next_version: Cell::new(0),
            held: RefCell::default(),
            is_synced: Cell::new(false),
            digest: RefCell::default(),
            steps: keeps_steps.then(RefCell::default),
        }
    }

    /// The memory's settings, which differ from life to life.
    pub fn draw_plan(&self) -> Plan {
        let is_tiny = !self.is_strict && self.chance(0.7);
        Plan {
            layout: Some(self.layout),
            stripes: self.layout.logs * (1 + self.below(3) as usize),
            ram_bytes: [0, 1_000, 4_000, 20_000][self.below(4) as usize],
            index_buckets: if is_tiny { 1 + self.below(3) as usize } else { 64 },
            tag_bits: if is_tiny { 1 + self.below(6) as u32 } else { 32 },
            chunk_bytes: self.layout.block * (2 + self.below(7) as usize),
        }
    }

    pub fn draw_faults(&self) -> Faults {
        let rate =
            || if self.is_strict { 0.0 } else { [0.0, 0.0, 0.002, 0.03][self.below(4) as usize] };
        Faults { failed_reads: rate(), failed_writes: rate(), lost_writes: rate() }
    }

    pub fn step(&self, what: Arguments) {
        if let Some(steps) = &self.steps {
            steps.borrow_mut().push(format!("{:>7} ms  {what}", self.elapsed()));
        }
    }

    pub fn digest(&self, answer: impl Hash) {
        (self.elapsed(), answer).hash(&mut *self.digest.borrow_mut());
    }

    pub fn report(&self) -> Report {
        Report { digest: self.digest.borrow().finish(), coverage: *self.coverage.borrow() }
    }

    pub fn take_steps(&self) -> Vec<String> {
        self.steps.as_ref().map(RefCell::take).unwrap_or_default()
    }
}

impl Deref for World {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}
