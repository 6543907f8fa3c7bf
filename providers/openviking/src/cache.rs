//! The cache that OpenViking sees. Its gets, sets and deletes can't fail: one error would switch
//! it off for good.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_lite::future::{block_on, zip};
use ragfs_host::uptime;
use ragfs_providers::{CacheProvider, Object, OpenError, ProviderError, SideRuntime};

use crate::lease::Lease;
use crate::ledger::{Entry, Ledger, Millis, Slot};
use crate::link::Link;
use crate::params::Params;
use crate::state_dir::{self, Handover, StateDir};

/// A clock that has been turned back by more since the last close gives a cold start.
const CLOCK_SLACK: Millis = 10_000;
/// A file's time comes from a coarser clock than ours.
const FILE_TIME_LAG: Duration = Duration::from_millis(10);

pub struct Cache {
    ledger: Ledger,
    lease: Arc<Lease>,
    link: Arc<Link>,
    state_dir: StateDir,
    /// Starts each value's key in the provider.
    prefix: Vec<u8>,
    ttl: Duration,
    /// The wall clock is read once, so that turning it back makes nothing live longer.
    booted_at: Millis,
}

impl Cache {
    pub fn open(params: &Params) -> Result<Self, String> {
        Self::open_over(params, |runtime| params.provider.open_on(runtime))
    }

    pub fn open_over(
        params: &Params,
        open: impl FnOnce(&SideRuntime) -> Result<Arc<dyn CacheProvider>, OpenError>,
    ) -> Result<Self, String> {
        let state_dir = StateDir::lock(&params.state_dir)?;
        let refused =
            |error| format!("cannot open the {} provider: {error}", params.provider.name());
        let runtime =
            SideRuntime::start("ragfs-plug-in").map_err(OpenError::Thread).map_err(refused)?;
        let provider = open(&runtime).map_err(refused)?;

        let now = millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let booted_at = now.wrapping_sub(uptime());
        let other_run = params.other_state_dir.as_deref().and_then(state_dir::supersede);
        let handover = state_dir.take()?.filter(|handover| {
            let closed = SystemTime::UNIX_EPOCH + Duration::from_millis(handover.closed_at);
            handover.closed_at <= now + CLOCK_SLACK
                && handover.ttl <= millis(params.ttl)
                && other_run.is_none_or(|began| began + FILE_TIME_LAG < closed)
        });
        let token = handover.as_ref().map(|handover| handover.token);
        let ledger = Ledger::new(params.max_entries);
        for (slot, entry) in handover.into_iter().flat_map(|handover| handover.entries) {
            ledger.record(slot, entry);
        }

        let link = Arc::new(Link::new(provider, runtime, params.deadline));
        let lease_key = format!("ov-lease:{}", params.namespace).into();
        let lease = Lease::start(link.clone(), lease_key, token, params.settle);
        let prefix = format!("ov:{}:", params.namespace).into();
        Ok(Self { ledger, lease, link, state_dir, prefix, ttl: params.ttl, booted_at })
    }

    pub fn ping(&self) -> Result<(), String> {
        let name = self.link.provider.name();
        self.lease.ping().map_err(|error| format!("cannot use the {name} provider: {error}"))
    }

    /// Each key's latest value, or a miss. This is one call to the provider at most.
    pub fn get(&self, keys: &[&[u8]]) -> Vec<Option<Bytes>> {
        let (term, now) = (self.lease.term(), self.now());
        let expected = keys.iter().enumerate().filter_map(|(at, key)| {
            let slot = Slot::new(key, term.token);
            Some((at, slot, self.ledger.checksum(slot, now)?))
        });
        let expected: Vec<_> = expected.collect();
        let mut values = vec![None; keys.len()];
        if expected.is_empty() {
            return values;
        }

        let names = expected.iter().map(|&(at, ..)| self.name(keys[at]));
        let names = names.chain(self.lease.key.clone()).collect();
        let fetch = async { self.link.provider.get_many(names).await };
        let Ok(mut found) = block_on(self.link.attempt(fetch)) else { return values };
        if self.lease.key.is_none() || self.lease.confirm(term, found.pop().flatten()) {
            for ((at, slot, checksum), value) in expected.into_iter().zip(found) {
                values[at] = value.filter(|value| slot.checksum(value) == checksum);
            }
        }
        values
    }

    /// The value lives for `ttl`, or for the configured time if that is less.
    pub fn set(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) {
        let term = self.lease.term();
        if !term.keeps_values() {
            return block_on(self.lease.announce());
        }
        let slot = Slot::new(key, term.token);
        let expires = self.now() + millis(ttl.map_or(self.ttl, |ttl| ttl.min(self.ttl)));
        self.ledger.record(slot, Entry { checksum: slot.checksum(value), expires });
        let object = Object::new(self.name(key), Bytes::copy_from_slice(value));
        self.change(async { self.link.provider.put(object).await });
    }

    /// Counts the keys that had a value.
    pub fn delete(&self, keys: &[&[u8]]) -> usize {
        let (token, now) = (self.lease.term().token, self.now());
        let removed = keys.iter().filter(|key| self.ledger.remove(Slot::new(key, token), now));
        let names: Vec<_> = removed.map(|key| self.name(key)).collect();
        let count = names.len();
        if count == 0 {
            block_on(self.lease.announce());
        } else {
            self.change(async { self.link.provider.delete_many(names).await });
        }
        count
    }

    /// Leaves the ledger for the next process. Merely dropping the cache makes that start cold.
    pub fn close(self) -> Result<(), String> {
        self.lease.close();
        let (token, closed_at) = (self.lease.term().token, self.now());
        let entries = self.ledger.drain(closed_at);
        let left =
            self.state_dir.leave(&Handover { token, closed_at, ttl: millis(self.ttl), entries });
        left.and(block_on(self.link.provider.close()).map_err(|error| error.to_string()))
    }

    /// The ledger has the change already, so its outcome in the provider decides only hit or miss.
    fn change(&self, call: impl Future<Output = Result<(), ProviderError>>) {
        _ = block_on(zip(self.link.attempt(call), self.lease.announce()));
    }

    fn name(&self, key: &[u8]) -> Bytes {
        [&self.prefix, key].concat().into()
    }

    fn now(&self) -> Millis {
        self.booted_at.wrapping_add(uptime())
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        // The lease's task holds the runtime that it runs on.
        self.link.runtime.stop();
    }
}

fn millis(duration: Duration) -> Millis {
    duration.as_millis() as Millis
}
