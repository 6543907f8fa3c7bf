//! Merges concurrent misses of one object into one read of the backend.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
#[cfg(not(loom))]
use std::sync::{Arc, atomic::AtomicU64};

use bytes::Bytes;
use event_listener::Event;
#[cfg(loom)]
use loom::sync::{Arc, atomic::AtomicU64};
use parking_lot::Mutex;
use ragfs_core::trust::Stamp;

use super::envelope::Envelope;
use super::tokens::Digest;
use crate::Result;

/// The reads under way, by their object's key.
pub(super) struct Flights {
    under_way: Mutex<HashMap<Bytes, Arc<Flight>>>,
    /// Counts those that have ended, by a hash of their key.
    landings: [AtomicU64; 256],
}

pub(super) struct Flight {
    pub since: Stamp,
    /// `None` if its leader was cancelled.
    landed: OnceLock<Option<Landed>>,
    event: Event,
}

/// What a leader found.
#[derive(Clone)]
pub(super) struct Landed {
    pub tokens: Digest,
    /// `None` for a file too large to share.
    pub outcome: Result<Option<Envelope>>,
}

pub(super) enum Role<'a> {
    Leader(Leader<'a>),
    Follower(Arc<Flight>),
}

/// The duty to read the backend. Dropping it lets a follower take over.
pub(super) struct Leader<'a> {
    flights: &'a Flights,
    key: Bytes,
    pub flight: Arc<Flight>,
}

impl Default for Flights {
    fn default() -> Self {
        Self { under_way: Mutex::default(), landings: std::array::from_fn(|_| AtomicU64::new(0)) }
    }
}

impl Flights {
    /// Follows the object's flight if that `may_follow`, or else leads a new one in its place.
    pub fn join(
        &self,
        key: &Bytes,
        now: Stamp,
        may_follow: impl FnOnce(&Flight) -> bool,
    ) -> Role<'_> {
        let mut under_way = self.under_way.lock();
        if let Some(flight) = under_way.get(key).filter(|flight| may_follow(flight)) {
            return Role::Follower(flight.clone());
        }
        let flight = Arc::new(Flight { since: now, landed: OnceLock::new(), event: Event::new() });
        under_way.insert(key.clone(), flight.clone());
        Role::Leader(Leader { flights: self, key: key.clone(), flight })
    }

    /// Changes whenever a flight for the key ends, and now and then for another.
    pub fn landings(&self, key: &[u8]) -> u64 {
        self.counter(key).load(Ordering::SeqCst)
    }

    fn counter(&self, key: &[u8]) -> &AtomicU64 {
        &self.landings[xxhash_rust::xxh3::xxh3_64(key) as usize % self.landings.len()]
    }
}

impl Flight {
    pub async fn wait(&self) -> Option<Landed> {
        loop {
            let event = self.event.listen();
            match self.landed.get() {
                Some(landed) => return landed.clone(),
                None => event.await,
            }
        }
    }
}

impl Leader<'_> {
    /// Releases the followers. Later ones get the same answer until this is dropped.
    pub fn land(&self, landed: Landed) {
        self.flight.landed.get_or_init(|| Some(landed));
        self.flight.event.notify(usize::MAX);
    }
}

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        let mut under_way = self.flights.under_way.lock();
        if under_way.get(&self.key).is_some_and(|flight| Arc::ptr_eq(flight, &self.flight)) {
            under_way.remove(&self.key);
        }
        if self.flight.landed.set(None).is_err() {
            self.flights.counter(&self.key).fetch_add(1, Ordering::SeqCst);
        }
        drop(under_way);
        self.flight.event.notify(usize::MAX);
    }
}
