//! Overlapping a batch's misses in the processor's caches, which are most of a small request's time.

use super::{Engine, Key};
use crate::Platform;

/// About as many keys as the processor can be fetching the lines of.
const BATCH: usize = 32;

impl<P: Platform> Engine<P> {
    /// Says that these keys are about to be used, and for each whether it will be changed.
    /// It has no effect but on speed.
    pub fn prefetch<'k>(&self, mut keys: impl Iterator<Item = (Key<'k>, bool)>) {
        let (mut hashes, mut count) = ([0; BATCH], BATCH);
        while count == BATCH {
            count = 0;
            for (key, is_change) in keys.by_ref().take(BATCH) {
                let hash = key.hash(&self.secret);
                let stripe = self.stripe(hash).read();
                P::prefetch(stripe.ram.home(hash));
                if is_change {
                    stripe.index.buckets(hash).into_iter().for_each(P::prefetch);
                }
                hashes[count] = hash;
                count += 1;
            }
            // By now the first buckets have come, and they say where the entries are.
            for &hash in &hashes[..count] {
                self.stripe(hash).read().ram.prefetch(hash, P::prefetch);
            }
        }
    }
}
