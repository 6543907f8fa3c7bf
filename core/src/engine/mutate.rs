//! Puts, deletes and clears.

use core::task::Poll;

use super::{Engine, Key, Version};
use crate::atomic::Ordering;
use crate::format::{Kind, NEVER, Record, Role};
use crate::log::{Append, Appended, Log};
use crate::memory::{Entry, MAX_HITS, Stripe, reduce};
use crate::{Error, MAX_KEY_LEN, Millis, Platform};

/// A put or delete. It has no effect until [`poll`](Self::poll) is ready, and
/// may be dropped before that.
#[must_use = "a mutation does nothing until it is polled"]
pub struct Mutation<'a, P: Platform> {
    engine: &'a Engine<P>,
    hash: u64,
    /// `None` is a delete.
    put: Option<Append<'a>>,
    /// The hits that the value starts with.
    hits: u8,
    only_at: Option<Version>,
}

/// A clear that has been asked for. It goes on if this is dropped.
#[must_use = "a clear is only done when it polls ready"]
pub struct Clear<'a, P: Platform> {
    engine: &'a Engine<P>,
    ticket: u64,
}

impl<P: Platform> Engine<P> {
    /// Prepares to set `key` to `value`, for `ttl` or for as long as there is room.
    pub fn put<'a>(
        &'a self,
        key: impl Into<Key<'a>>,
        value: &'a [u8],
        ttl: Option<Millis>,
    ) -> Result<Mutation<'a, P>, Error> {
        let key = key.into();
        self.check_put(key.bytes.len(), value.len())?;
        let hash = key.hash(&self.secret);
        let new = if self.logs.is_empty() { Record::unchecked } else { Record::new::<P> };
        let mut record = new(Role::Value, key.bytes, value);
        record.space = key.space;
        record.expires = ttl.map_or(NEVER, |ttl| self.now().saturating_add(ttl));
        Ok(Mutation {
            engine: self,
            hash,
            put: Some(Append::new(Kind::Put, hash, record)),
            hits: 0,
            only_at: None,
        })
    }

    /// Prepares to remove `key`, whether or not it has a value.
    pub fn delete<'k>(&self, key: impl Into<Key<'k>>) -> Result<Mutation<'_, P>, Error> {
        let key = key.into();
        check_key(key.bytes.len())?;
        Ok(Mutation {
            engine: self,
            hash: key.hash(&self.secret),
            put: None,
            hits: 0,
            only_at: None,
        })
    }

    /// Frees the entry of a value that has expired or is damaged, with its stripe held.
    ///
    /// That needs a mark, or replay would fill the index with the dead and evict
    /// the living. If the log has no room for one now, the entry stays.
    #[cold]
    pub(super) fn retire(&self, stripe: &mut Stripe, hash: u64) {
        stripe.ram.remove(hash);
        if let Some(log) = self.log(hash) {
            let mut state = log.state.lock();
            if !state.closing && log.append_delete(&self.platform, &mut state, hash).is_ok() {
                stripe.index.remove(hash);
            }
        }
    }

    /// Refuses a key and value of these lengths as [`put`](Self::put) would.
    pub fn check_put(&self, key_len: usize, len: usize) -> Result<(), Error> {
        check_key(key_len)?;
        let max = self.max_body.saturating_sub(key_len);
        if len > max { Err(Error::ValueTooLarge { len, max }) } else { Ok(()) }
    }

    /// Starts to remove every key.
    pub fn clear(&self) -> Result<Clear<'_, P>, Error> {
        self.ensure_open()?;
        let ticket = self.clears.fetch_add(1, Ordering::AcqRel) + 1;
        if self.logs.is_empty() {
            self.stripes.iter().for_each(|stripe| stripe.write().ram.clear());
        }
        for log in &self.logs {
            let mut state = log.state.lock();
            if state.closing {
                return Err(Error::Closed);
            }
            state.clears_asked = state.clears_asked.max(ticket);
            log.wake_flusher_if_needed(&self.platform, &mut state);
        }
        Ok(Clear { engine: self, ticket })
    }
}

fn check_key(len: usize) -> Result<(), Error> {
    if len > MAX_KEY_LEN { Err(Error::KeyTooLong { len }) } else { Ok(()) }
}

impl<P: Platform> Mutation<'_, P> {
    /// Has a put's value start as if it were hot, so that it outlasts others that are read as little.
    pub fn favoured(mut self) -> Self {
        self.hits = MAX_HITS;
        self
    }

    /// Has a put's value expire at this time of [`Engine::now`], or never.
    pub fn expiring(mut self, at: Option<Millis>) -> Self {
        if let Some(put) = &mut self.put {
            put.set_expiry(at.unwrap_or(NEVER));
        }
        self
    }

    /// Has it fail with [`Error::Changed`] unless the key has this version at the moment it applies.
    pub fn only_at(mut self, version: Version) -> Self {
        self.only_at = Some(version);
        self
    }

    /// The log whose [`Platform::wake_writers`] ends a wait.
    pub fn log(&self) -> usize {
        reduce(self.hash, self.engine.logs.len())
    }

    /// Applies the mutation, or is pending until its log has room. Once it is
    /// ready, no crash brings the older value back.
    #[inline]
    pub fn poll(&mut self) -> Poll<Result<(), Error>> {
        let Some(log) = self.engine.log(self.hash) else {
            return Poll::Ready(self.apply_in_ram());
        };
        loop {
            if let Some(outcome) = self.step(log) {
                return outcome;
            }
        }
    }

    /// One critical section. `None` means that a piece of a large value went in.
    #[inline]
    fn step(&mut self, log: &Log<P>) -> Option<Poll<Result<(), Error>>> {
        let (engine, hash) = (self.engine, self.hash);
        let mut stripe = engine.stripe(hash).write();
        if self.is_outdated(&stripe) {
            return Some(Poll::Ready(Err(Error::Changed)));
        }
        let mut state = log.state.lock();
        if state.closing {
            return Some(Poll::Ready(Err(Error::Closed)));
        }
        let is_failing = state.failing_until.is_some_and(|until| engine.now() < until);
        let Some(put) = self.put.as_mut().filter(|put| !is_failing || put.has_begun()) else {
            if log.append_delete(&engine.platform, &mut state, hash).is_err() {
                return Some(Poll::Pending);
            }
            drop(state);
            stripe.remove(hash);
            return Some(Poll::Ready(if self.put.is_some() {
                Err(Error::Storage)
            } else {
                Ok(())
            }));
        };

        if stripe.index.is_crowded() {
            state.crowded = Some(reduce(hash, engine.stripes.len()));
        }
        let position = match log.append(&engine.platform, &mut state, put) {
            Ok(Appended::Whole(position)) => position,
            Ok(Appended::Piece) => return None,
            Err(_) => return Some(Poll::Pending),
        };
        drop(state);
        let record = put.record();
        stripe.counts.puts += 1;
        stripe.index.set(hash, Entry::new(log.offset(position), record.stored_len(), self.hits));
        if record.stored_len() <= log.piece_bytes() as u64 {
            stripe.keep_in_ram(hash, record, self.hits);
        } else {
            // A large value earns its place in RAM by being read.
            stripe.ram.remove(hash);
        }
        Some(Poll::Ready(Ok(())))
    }

    fn apply_in_ram(&self) -> Result<(), Error> {
        self.engine.ensure_open()?;
        let mut stripe = self.engine.stripe(self.hash).write();
        if self.is_outdated(&stripe) {
            return Err(Error::Changed);
        }
        stripe.counts.puts += u64::from(self.put.is_some());
        match self.put.as_ref().map(Append::record) {
            Some(record) => stripe.keep_in_ram(self.hash, record, self.hits),
            None => stripe.ram.remove(self.hash),
        }
        Ok(())
    }

    #[inline]
    fn is_outdated(&self, stripe: &Stripe) -> bool {
        self.only_at.is_some_and(|version| version != self.engine.version(stripe, self.hash))
    }
}

impl<P: Platform> Drop for Mutation<'_, P> {
    fn drop(&mut self) {
        if let Some((put, log)) = self.put.as_mut().zip(self.engine.log(self.hash)) {
            log.cancel(&self.engine.platform, put);
        }
    }
}

impl<P: Platform> Clear<'_, P> {
    /// Whether one log is done. If not, its [`Platform::wake_writers`] ends the wait.
    pub fn poll(&self, log: usize) -> Poll<()> {
        let is_done = self.engine.logs[log].state.lock().clears_done >= self.ticket;
        if is_done { Poll::Ready(()) } else { Poll::Pending }
    }
}
