//! Limits that all threads draw on together.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use event_listener::Event;

/// An amount of requests, connections or bytes.
#[repr(align(128))] // Every core writes it, so it gets its own cache line.
pub(crate) struct Budget {
    left: AtomicUsize,
    total: usize,
    released: Event,
}

/// A part of a budget, which goes back when this is dropped.
pub(crate) struct Permit<B: Deref<Target = Budget> = Arc<Budget>> {
    budget: B,
    amount: usize,
}

impl Budget {
    pub fn new(total: usize) -> Self {
        Self { left: AtomicUsize::new(total), total, released: Event::new() }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn used(&self) -> usize {
        self.total - self.left.load(Ordering::Relaxed)
    }

    pub fn try_take<B: Deref<Target = Self>>(budget: B, amount: usize) -> Option<Permit<B>> {
        let take = |left: usize| left.checked_sub(amount);
        budget.left.fetch_update(Ordering::AcqRel, Ordering::Acquire, take).ok()?;
        Some(Permit { budget, amount })
    }

    /// Waits for `amount`. One that is over the whole budget takes all of it.
    pub async fn take(self: &Arc<Self>, amount: usize) -> Permit {
        loop {
            let released = self.released.listen();
            match Self::try_take(self.clone(), amount.min(self.total)) {
                Some(permit) => return permit,
                None => released.await,
            }
        }
    }
}

impl Permit {
    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Has `value` keep this until its last byte is sent.
    pub fn hold(self, value: Bytes) -> Bytes {
        Bytes::from_owner(Held { value, _permit: self })
    }
}

struct Held {
    value: Bytes,
    _permit: Permit,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.value
    }
}

impl<B: Deref<Target = Budget>> Drop for Permit<B> {
    fn drop(&mut self) {
        self.budget.left.fetch_add(self.amount, Ordering::AcqRel);
        self.budget.released.notify(usize::MAX);
    }
}
