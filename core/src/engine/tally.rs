//! The counts of gets, which threads keep apart so that readers write no cache line in common.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Platform;

const SHARES: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Outcome {
    RamHit,
    DiskHit,
    Miss,
}

#[derive(Default)]
#[repr(align(128))]
struct Share([AtomicU64; 3]);

pub(super) struct Tally([Share; SHARES]);

impl Tally {
    pub fn new() -> Self {
        Self(core::array::from_fn(|_| Share::default()))
    }

    #[inline]
    pub fn count<P: Platform>(&self, outcome: Outcome) {
        self.0[P::thread() % SHARES].0[outcome as usize].fetch_add(1, Relaxed);
    }

    pub fn total(&self, outcome: Outcome) -> u64 {
        self.0.iter().map(|share| share.0[outcome as usize].load(Relaxed)).sum()
    }
}
