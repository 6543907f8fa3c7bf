//! What waits for an exporter's next turn.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

/// Items beyond this are dropped, as no request may wait for a collector.
pub(super) const CAPACITY: usize = 16_384;
/// How often a queue is emptied.
pub(super) const INTERVAL: Duration = Duration::from_millis(250);
/// The items in one request, which collectors limit to 4 MiB.
const BATCH: usize = 1024;

#[repr(align(128))]
pub(super) struct Queue<T> {
    items: Mutex<Vec<T>>,
    is_open: AtomicBool,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: Mutex::default(), is_open: true.into() }
    }
}

impl<T> Queue<T> {
    /// Whether an item is worth making.
    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    pub fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Ordering::Relaxed);
        if !is_open {
            self.take();
        }
    }

    pub fn push(&self, item: T) {
        let mut items = self.items.lock();
        if items.len() < CAPACITY {
            items.push(item);
        }
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.items.lock())
    }
}

/// Divides `items` among requests. With `at_least_one`, no items make an empty request.
pub(super) fn batches<T>(
    items: impl IntoIterator<Item = T>,
    mut at_least_one: bool,
) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter();
    std::iter::from_fn(move || {
        let batch = Vec::from_iter(items.by_ref().take(BATCH));
        (std::mem::take(&mut at_least_one) || !batch.is_empty()).then_some(batch)
    })
}
