//! A real engine lives several lives, and its files are tampered with between them.
//!
//! *Damage* leaves the checks as they were, and must bring no old value back. A *forgery* has
//! right checks. It may bring one back, but never another key's, and the store must go on working.

#[allow(dead_code, unused_imports, reason = "the core uses the rest")]
#[path = "../../../../core/src/format/mod.rs"]
mod format;
mod image;
mod tamper;

use std::collections::BTreeMap;

use ragfs_core::{Layout, Plan};
use ragfs_sim::store::{Machine, Rig};

use self::image::Image;
use crate::input::Input;

/// A log wraps after some twenty puts. Only the first has keys, as a rig flushes no other.
const LAYOUT: Layout = Layout {
    logs: 2,
    log_bytes: 6 << 10,
    segment_bytes: 512,
    segment_marks: 4,
    journal_marks: 8,
    directory_len: 24,
    max_record: 2 << 10,
    ..Rig::LAYOUT
};
const PLAN: Plan =
    Plan { layout: Some(LAYOUT), stripes: 2, index_buckets: 8, chunk_bytes: 1 << 10, ..Rig::PLAN };
const KEYS: &str = "abcdefghijklmnopqrstuvwxyz";
const MAX_LIVES: usize = 6;

/// Records: headers, keys and values.
pub fn records(input: &[u8]) {
    run(input, tamper::record);
}

/// Summaries, with their marks.
pub fn summaries(input: &[u8]) {
    run(input, tamper::summary);
}

/// The journal, and the superblock that vouches for it.
pub fn journal(input: &[u8]) {
    run(input, tamper::journal);
}

/// The values that each key has had. A miss is always allowed.
#[derive(Default)]
struct Model(BTreeMap<String, History>);

#[derive(Default)]
struct History {
    values: Vec<String>,
    /// Those before this are dead.
    first_live: usize,
}

impl Model {
    fn of(&mut self, key: &str) -> &mut History {
        self.0.entry(key.into()).or_default()
    }

    fn revive_all(&mut self) {
        self.0.values_mut().for_each(|history| history.first_live = 0);
    }

    fn check(&mut self, rig: &Rig, key: &str) {
        let History { values, first_live } = self.of(key);
        if let Some(value) = rig.get(key) {
            assert!(values.contains(&value), "{key} never had the value {value}");
            assert!(values[*first_live..].contains(&value), "{key} has the dead value {value}");
        }
    }
}

fn run(input: &[u8], tamper: fn(&Image, &mut Input, &mut Model)) {
    let (mut input, mut model) = (Input::new(input), Model::default());
    let machine = Machine::new(0, &LAYOUT);
    for _ in 0..MAX_LIVES {
        Rig::live(&machine, &PLAN, |rig| live(rig, &mut input, &mut model));
        if input.is_empty() {
            break;
        }
        let image = Image::of(&machine);
        (0..input.below(4)).for_each(|_| tamper(&image, &mut input, &mut model));
    }
    Rig::live(&machine, &PLAN, |rig| keys(rig).into_iter().for_each(|key| model.check(rig, key)));
}

fn keys(rig: &Rig) -> Vec<&'static str> {
    let all = (0..KEYS.len()).map(|at| &KEYS[at..=at]);
    all.filter(|key| rig.engine.delete(*key).is_ok_and(|unpolled| unpolled.log() == 0)).collect()
}

fn live(rig: &mut Rig, input: &mut Input, model: &mut Model) {
    let keys = keys(rig);
    while !input.is_empty() {
        let (action, key) = (input.below(16), keys[input.below(keys.len())]);
        match action {
            0 => return,
            1 => return rig.close(),
            2 => rig.settle(),
            3 => _ = rig.step(),
            4 | 5 => {
                rig.delete(key);
                model.of(key).first_live = model.of(key).values.len();
            }
            6 => keys.iter().for_each(|key| model.check(rig, key)),
            // Enough puts to move the tail.
            7 => keys.iter().rev().take(4).for_each(|key| put(rig, model, key, 500, None)),
            8 => put(rig, model, key, 0, Some(300)),
            _ => put(rig, model, key, 7 * input.below(256), None),
        }
        model.check(rig, key);
    }
}

fn put(rig: &mut Rig, model: &mut Model, key: &str, len: usize, ttl: Option<u64>) {
    let history = model.of(key);
    history.first_live = history.values.len();
    let value = format!("{key}{}{}", history.first_live, ".".repeat(len));
    rig.try_put(key, &value, ttl).expect("the disk is sound");
    history.values.push(value);
}
