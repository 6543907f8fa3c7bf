//! One run: its machine, its model, and its settings as the seed draws them.

use std::cell::{Cell, RefCell};
use std::fmt::Arguments;
use std::hash::Hash;
use std::ops::Deref;

use ragfs_core::{Layout, Plan};

use super::client::MAX_KEYS;
use super::model::Model;
use super::{Faults, Machine};
use crate::record::Record;

pub(super) struct World<'a> {
    pub machine: Machine,
    /// A sound disk and a roomy index, so that a needless miss can be told
    /// from a fair one. Otherwise only old and wrong values are failures.
    pub is_strict: bool,
    pub model: RefCell<Model>,
    pub next_version: Cell<u64>,
    /// The keys that the store held when its last life ended.
    pub held: RefCell<Vec<usize>>,
    /// Whether that life ended in a clean stop.
    pub is_synced: Cell<bool>,
    /// An older copy of the data file.
    pub backup: RefCell<Option<Vec<u8>>>,
    has_disk: bool,
    /// The layout in use, and one that it may be swapped with.
    layouts: Cell<[Layout; 2]>,
    record: &'a Record,
}

impl<'a> World<'a> {
    pub fn new(seed: u64, record: &'a Record) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let has_disk = rng.u8(..20) > 0;
        let is_strict = has_disk && rng.bool();
        let layouts = [(); 2].map(|()| draw_layout(&mut rng, is_strict));
        Self {
            machine: Machine::new(rng.u64(..), &layouts[0]),
            is_strict,
            model: Model::new(MAX_KEYS >> rng.u32(..7), is_strict).into(),
            next_version: Cell::new(0),
            held: RefCell::default(),
            is_synced: Cell::new(false),
            backup: RefCell::default(),
            has_disk,
            layouts: layouts.into(),
            record,
        }
    }

    /// The settings of the next life. Those of the memory always change.
    pub fn draw_plan(&self) -> Plan {
        let layout = self.next_layout();
        let is_tiny = !self.is_strict && self.chance(0.7);
        let ram_bytes = [0, 1_000, 4_000, 20_000][self.below(4) as usize];
        Plan {
            layout: self.has_disk.then_some(layout),
            stripes: layout.logs * (1 + self.below(3) as usize),
            ram_bytes: if self.has_disk { ram_bytes } else { ram_bytes.max(2_000) },
            index_buckets: if is_tiny { 1 + self.below(3) as usize } else { 64 },
            tag_bits: if is_tiny { 1 + self.below(6) as u32 } else { 32 },
            chunk_bytes: layout.block * (2 + self.below(7) as usize),
        }
    }

    fn next_layout(&self) -> Layout {
        let [mut layout, mut other] = self.layouts.get();
        if self.chance(0.05) {
            (layout, other) = (other, layout);
            self.model.borrow_mut().excuse_since(0);
            self.count("layouts changed cold", 1);
        } else if self.chance(0.1) {
            let (segment_bytes, max_record) = draw_sizes(&mut self.rng.borrow_mut());
            let resized = Layout { segment_bytes, max_record, ..layout };
            if least_log_bytes(&resized) <= layout.log_bytes {
                layout = resized;
                self.count("layouts changed warm", 1);
            }
        }
        self.layouts.set([layout, other]);
        self.model.borrow_mut().allow_for(&layout);
        layout
    }

    pub fn draw_faults(&self) -> Faults {
        if self.is_strict {
            return Faults::default();
        }
        let rate =
            || [0.0, 0.0, 0.0, 0.0, 0.0, 0.002, 0.002, 0.03, 0.03, 0.3][self.below(10) as usize];
        Faults {
            failed_reads: rate(),
            failed_writes: rate(),
            lost_writes: rate(),
            misdirections: rate(),
            flipped_bits: rate(),
            is_full: self.chance(0.02),
        }
    }

    pub fn step(&self, what: Arguments) {
        self.record.step(self.elapsed(), what);
    }

    pub fn digest(&self, answer: impl Hash) {
        self.record.digest((self.elapsed(), answer));
    }

    pub fn count(&self, case: &'static str, times: u64) {
        self.record.count(case, times);
    }
}

impl Deref for World<'_> {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}

fn draw_layout(rng: &mut fastrand::Rng, is_strict: bool) -> Layout {
    let segment_marks = 2 << rng.u32(..4);
    let (segment_bytes, max_record) = draw_sizes(rng);
    let mut layout = Layout {
        block: 512 << rng.u32(..2),
        logs: rng.usize(1..=3),
        log_bytes: rng.u64(..60_000) >> rng.u32(..4),
        segment_bytes,
        segment_marks,
        journal_marks: segment_marks << rng.u32(1..3),
        directory_len: rng.usize(5..100),
        max_record,
    };
    layout.log_bytes =
        (layout.log_bytes + least_log_bytes(&layout)).next_multiple_of(layout.block as u64);
    if is_strict {
        layout.directory_len = layout.log_bytes as usize / 48;
    }
    layout
}

/// Of a segment and of the largest record, which the superblock doesn't hold.
fn draw_sizes(rng: &mut fastrand::Rng) -> (u64, usize) {
    (rng.u64(256..3_000), rng.usize(200..6_000))
}

fn least_log_bytes(layout: &Layout) -> u64 {
    (layout.max_record + layout.block) as u64 + 3 * layout.segment_bytes + 256
}
