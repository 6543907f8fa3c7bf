//! Memory beyond a connection's own small buffers, which comes out of the node's budgets.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::reply::Error;
use crate::budget::{Budget, Permit};
use crate::shell::{Shell, within};

/// The size up to which a buffer needs no share.
pub(super) const FREE_BYTES: usize = 32 << 10;
/// The most that waits in a spool.
const SPOOL_BYTES: usize = 4 << 20;
/// How long one that has a share waits for more. Others may be waiting for what it has.
pub(super) const SHORT_WAIT: Duration = Duration::from_secs(2);

/// One buffer's part of a budget.
pub(super) struct Share {
    budget: Arc<Budget>,
    permits: Vec<Permit>,
}

impl Share {
    pub fn of(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), permits: Vec::new() }
    }

    /// Covers a buffer of `len` bytes, if the budget has that now.
    pub fn try_cover(&mut self, len: usize) -> bool {
        match self.lack(len) {
            0 => true,
            lack => Budget::try_take(self.budget.clone(), lack)
                .map(|permit| self.permits.push(permit))
                .is_some(),
        }
    }

    /// Covers a buffer of `len` bytes, or gives up after `wait`.
    pub async fn cover<S: Shell>(&mut self, len: usize, wait: Duration) -> Result<(), Error> {
        if !self.try_cover(len) {
            let wait = if self.permits.is_empty() { wait } else { wait.min(SHORT_WAIT) };
            let permit = within::<S, _>(wait, self.budget.take(self.lack(len))).await;
            let full = Error::fixed("TRYAGAIN other clients hold all of max_inflight_body_bytes");
            self.permits.push(permit.ok_or(full)?);
        }
        Ok(())
    }

    pub fn release(&mut self) {
        self.permits.clear();
    }

    /// Has `value` keep the share until it is dropped.
    pub fn hold(self, value: bytes::Bytes) -> bytes::Bytes {
        self.permits.into_iter().fold(value, |value, permit| permit.hold(value))
    }

    fn lack(&self, len: usize) -> usize {
        let held: usize = self.permits.iter().map(Permit::amount).sum();
        len.saturating_sub(FREE_BYTES).min(self.budget.total()).saturating_sub(held)
    }
}

/// Bytes that wait for their turn.
pub(super) struct Spool {
    bytes: VecDeque<u8>,
    share: Share,
    limit: usize,
}

impl Spool {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self { bytes: VecDeque::new(), share: Share::of(budget), limit: SPOOL_BYTES }
    }

    /// Makes room for `len` more bytes, if the limit and the budget allow.
    pub fn reserve(&mut self, len: usize) -> bool {
        let capacity = (self.bytes.len() + len).next_power_of_two();
        let has_room = self.is_within_limit(len) && self.share.try_cover(capacity);
        if has_room {
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        has_room
    }

    pub fn is_within_limit(&self, more: usize) -> bool {
        (self.bytes.len() + more).next_power_of_two() <= self.limit
    }

    /// Lets it take up to half of the budget, until it has been emptied.
    pub fn stretch(&mut self) {
        self.limit = SPOOL_BYTES.max(self.share.budget.total() / 2);
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    /// The oldest bytes, if there are any.
    #[inline]
    pub fn front(&self) -> Option<&[u8]> {
        Some(self.bytes.as_slices().0).filter(|bytes| !bytes.is_empty())
    }

    pub fn consume(&mut self, len: usize) {
        self.bytes.drain(..len);
        if self.bytes.is_empty() {
            (self.bytes, self.limit) = (VecDeque::new(), SPOOL_BYTES);
            self.share.release();
        }
    }
}
