//! When each part of the tree last changed.

use alloc::boxed::Box;

use crate::Millis;
use crate::atomic::{AtomicU64, Ordering::SeqCst};
use crate::memory::reduce;

/// The moment before a read of the backend began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    /// The mutations that had ended.
    pub generation: u64,
    /// The time.
    pub time: Millis,
}

/// Tracks mutations by *scope*: the hash of whatever one may change, such as a subtree or a listing.
pub struct Generations {
    latest: AtomicU64,
    slots: Box<[Slot]>,
}

#[derive(Default)]
struct Slot {
    writers: AtomicU64,
    changed_at: AtomicU64,
    /// A mutation of unknown outcome may take effect until then.
    unsettled_until: AtomicU64,
}

impl Generations {
    /// A table of that many slots, at least one.
    pub fn new(slots: usize) -> Self {
        Self {
            latest: AtomicU64::new(0),
            slots: (0..slots.max(1)).map(|_| Slot::default()).collect(),
        }
    }

    /// Take one before reading the backend.
    pub fn stamp(&self, time: Millis) -> Stamp {
        Stamp { generation: self.latest.load(SeqCst), time }
    }

    /// Call before a mutation touches the backend.
    pub fn begin(&self, scopes: &[u64]) {
        scopes.iter().for_each(|&scope| _ = self.slot(scope).writers.fetch_add(1, SeqCst));
    }

    /// Call once it has ended. If its outcome is unknown, nothing read before `unsettled_until` counts.
    pub fn end(&self, scopes: &[u64], unsettled_until: Option<Millis>) {
        let generation = self.latest.fetch_add(1, SeqCst) + 1;
        for slot in scopes.iter().map(|&scope| self.slot(scope)) {
            slot.changed_at.fetch_max(generation, SeqCst);
            slot.unsettled_until.fetch_max(unsettled_until.unwrap_or(0), SeqCst);
            slot.writers.fetch_sub(1, SeqCst);
        }
    }

    /// Whether no mutation of these scopes has overlapped or followed `since`.
    pub fn is_unchanged(&self, scopes: impl IntoIterator<Item = u64>, since: Stamp) -> bool {
        // In the opposite order to `end`, so that one of the two shows a mutation that is ending.
        scopes.into_iter().map(|scope| self.slot(scope)).all(|slot| {
            slot.writers.load(SeqCst) == 0
                && slot.changed_at.load(SeqCst) <= since.generation
                && slot.unsettled_until.load(SeqCst) <= since.time
        })
    }

    fn slot(&self, scope: u64) -> &Slot {
        &self.slots[reduce(scope, self.slots.len())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: u64 = 0;
    const B: u64 = u64::MAX;

    #[test]
    fn only_a_read_that_began_after_a_mutation_ended_counts() {
        let generations = Generations::new(2);
        let before = generations.stamp(0);
        generations.begin(&[A]);
        let during = generations.stamp(0);
        assert!(!generations.is_unchanged([A], during));
        generations.end(&[A], None);
        let after = generations.stamp(0);
        assert_eq!(
            [before, during, after].map(|since| generations.is_unchanged([B, A], since)),
            [false, false, true]
        );
        assert!(generations.is_unchanged([B], before));
    }

    #[test]
    fn after_an_unknown_outcome_only_a_read_that_began_late_enough_counts() {
        let generations = Generations::new(2);
        generations.begin(&[A]);
        generations.end(&[A], Some(100));
        assert_eq!(
            [99, 100].map(|time| generations.is_unchanged([A], generations.stamp(time))),
            [false, true]
        );
    }
}
