//! Which value is each key's latest. Losing an entry only ever costs a miss.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const STRIPES: usize = 64;

/// A time, in milliseconds since 1970.
pub type Millis = u64;

/// A key's hash, seeded with the lease's token. So a new token forgets every key at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(u64);

impl Slot {
    pub fn new(key: &[u8], token: u64) -> Self {
        Self(xxh3_64_with_seed(key, token))
    }

    /// Covers the key and the value.
    pub fn checksum(self, value: &[u8]) -> u64 {
        xxh3_64_with_seed(value, self.0)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Entry {
    pub checksum: u64,
    pub expires: Millis,
}

pub struct Ledger {
    stripes: Vec<Mutex<BTreeMap<Slot, Entry>>>,
    stripe_limit: usize,
}

impl Ledger {
    pub fn new(max_entries: usize) -> Self {
        let stripes = max_entries.min(STRIPES);
        Self {
            stripes: (0..stripes).map(|_| Mutex::default()).collect(),
            stripe_limit: max_entries / stripes,
        }
    }

    /// The checksum of the key's value, if it has one that is alive.
    pub fn checksum(&self, slot: Slot, now: Millis) -> Option<u64> {
        let entry = *self.stripe(slot).lock().get(&slot)?;
        (now < entry.expires).then_some(entry.checksum)
    }

    /// When it is full, the quarter that would expire first goes.
    pub fn record(&self, slot: Slot, entry: Entry) {
        let mut stripe = self.stripe(slot).lock();
        stripe.insert(slot, entry);
        if stripe.len() > self.stripe_limit {
            let mut ends: Vec<_> = stripe.iter().map(|(&slot, old)| (old.expires, slot)).collect();
            let last = *ends.select_nth_unstable(self.stripe_limit / 4).1;
            stripe.retain(|&slot, old| (old.expires, slot) > last);
        }
    }

    /// Whether the key had a value that was alive.
    pub fn remove(&self, slot: Slot, now: Millis) -> bool {
        self.stripe(slot).lock().remove(&slot).is_some_and(|entry| now < entry.expires)
    }

    /// Empties it, and gives the entries that are alive.
    pub fn drain(&self, now: Millis) -> Vec<(Slot, Entry)> {
        let entries = self.stripes.iter().flat_map(|stripe| std::mem::take(&mut *stripe.lock()));
        entries.filter(|(_, entry)| now < entry.expires).collect()
    }

    fn stripe(&self, slot: Slot) -> &Mutex<BTreeMap<Slot, Entry>> {
        &self.stripes[slot.0 as usize % self.stripes.len()]
    }
}
