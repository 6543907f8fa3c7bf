//! What each key may hold, and must.

use super::life::{Held, Op};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Key {
    /// The versions that aren't stale. Kills in the midst of puts make them several.
    allowed: Vec<u8>,
    /// What it held when last looked at, or must after a restart.
    held: Option<u8>,
    /// Whether that has had the time to reach the disk.
    is_written: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Oracle([Key; 2]);

impl Oracle {
    /// After an op that has been acknowledged, and the eviction of so many entries.
    pub fn after(&self, op: Op, evictions: u64, held: Held) -> (Self, Verdict) {
        let mut next = self.clone();
        for (number, key) in next.0.iter_mut().enumerate() {
            match effect(op, number) {
                Some(held) => *key = Key { allowed: Vec::from_iter(held), held, is_written: false },
                None if evictions > 0 => key.held = None,
                None => {}
            }
            key.is_written |= matches!(op, Op::Settle | Op::Close);
        }
        let verdict = next.observe(held);
        (next, verdict)
    }

    /// After a kill in the midst of an op, which would have left `held`.
    pub fn amid(&self, op: Op, held: Held) -> Self {
        let mut next = self.clone();
        for (number, key) in next.0.iter_mut().enumerate() {
            key.allowed.extend(effect(op, number).flatten());
            key.held = key.held.filter(|_| key.held == held[number]);
        }
        next.killed()
    }

    /// Only what was written is still owed.
    pub fn killed(mut self) -> Self {
        for key in &mut self.0 {
            key.held = key.held.filter(|_| key.is_written);
            key.is_written = true;
        }
        self
    }

    pub fn owing_nothing(mut self) -> Self {
        self.0.iter_mut().for_each(|key| key.held = None);
        self
    }

    /// Judges what gets have returned. Once a version has been seen, no other is fresh.
    pub fn observe(&mut self, held: Held) -> Verdict {
        let mut verdict = Verdict::default();
        for (key, held) in self.0.iter_mut().zip(held) {
            verdict.is_stale |= held.is_some_and(|version| !key.allowed.contains(&version));
            verdict.has_lost |= key.held.is_some() && held.is_none();
            key.held = held;
            if let Some(version) = held {
                key.allowed = vec![version];
            }
        }
        verdict
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Verdict {
    pub is_stale: bool,
    pub has_lost: bool,
}

/// What the op sets the key to, if it changes it.
fn effect(op: Op, key: usize) -> Option<Option<u8>> {
    match op {
        Op::Put(its, version) if its == key => Some(Some(version)),
        Op::Delete(its) if its == key => Some(None),
        Op::Clear => Some(None),
        _ => None,
    }
}
