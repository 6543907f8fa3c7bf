//! Gets: answered from memory, or by one read that is checked afterwards.

use core::ops::Range;

use super::tally::Outcome;
use super::{Engine, Key};
use crate::aligned::{align_down, align_up};
use crate::format::{Record, Role};
use crate::log::Log;
use crate::memory::{SECTOR, Stripe};
use crate::{DiskRead, Error, Platform};

/// The start of a get.
pub enum Lookup<'a, P: Platform, T> {
    /// The value was in RAM.
    Hit(T),
    /// There is no value.
    Miss,
    /// The value may be on disk.
    Fetch(Fetch<'a, P>),
    /// The value would need a buffer of this many bytes, more than allowed.
    Over(usize),
}

/// The end of a get from disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fetched {
    /// The value is this part of the buffer.
    Hit(Range<usize>),
    /// There is no value.
    Miss,
    /// The record moved during the read. Get again.
    Moved,
}

/// A get that needs the log. It holds no lock, and may be dropped at any time.
pub struct Fetch<'a, P: Platform> {
    pub(super) engine: &'a Engine<P>,
    pub(super) log: &'a Log<P>,
    pub(super) key: Key<'a>,
    pub(super) hash: u64,
    pub(super) position: u64,
    /// The sectors that hold the record.
    pub(super) span: Range<u64>,
}

impl<P: Platform> Engine<P> {
    /// Looks `key` up, unless its value needs more than `max_len` bytes.
    ///
    /// `copy` gets a value that is in RAM. It runs under a lock, so it should do no more than that.
    #[inline]
    pub fn get<'a, T>(
        &'a self,
        key: impl Into<Key<'a>>,
        max_len: usize,
        copy: impl FnOnce(&[u8]) -> T,
    ) -> Result<Lookup<'a, P, T>, Error> {
        self.ensure_open()?;
        let key = key.into();
        let hash = key.hash(&self.secret);
        let lock = self.stripe(hash);
        let stripe = lock.read();
        let Some(found) = stripe.ram.find(hash, key.bytes, P::prefetch) else {
            return Ok(match self.fetch(&stripe, key, hash) {
                Some(fetch) if fetch.buffer_len() > max_len => Lookup::Over(fetch.buffer_len()),
                Some(fetch) => Lookup::Fetch(fetch),
                None => self.miss(),
            });
        };
        if self.has_expired(hash, found.expires) {
            drop(stripe);
            // A peek frees the entry, if that is still the expired one.
            return self.peek(key).map(|_| self.miss());
        }
        if found.value.len() > max_len {
            return Ok(Lookup::Over(found.value.len()));
        }
        self.tally.count::<P>(Outcome::RamHit);
        let (copied, is_hot) = (copy(found.value), found.is_hot);
        drop(stripe);
        // A hit on a hot entry writes nothing that another core reads.
        if !is_hot {
            lock.write().ram.note_hit(hash);
        }
        Ok(Lookup::Hit(copied))
    }

    fn miss<T>(&self) -> Lookup<'_, P, T> {
        self.tally.count::<P>(Outcome::Miss);
        Lookup::Miss
    }

    /// The read of the record that the index has for `hash`.
    #[inline]
    pub(super) fn fetch<'a>(
        &'a self,
        stripe: &Stripe,
        key: Key<'a>,
        hash: u64,
    ) -> Option<Fetch<'a, P>> {
        let (log, entry) = self.log(hash).zip(stripe.index.get(hash))?;
        let position = log.position(entry.offset());
        let end = align_down(position, SECTOR) + entry.span();
        let span = align_down(position, self.sector)..align_up(end, self.sector);
        Some(Fetch { engine: self, log, key, hash, position, span })
    }
}

impl<P: Platform> Fetch<'_, P> {
    /// The size of the buffer that the other two calls take.
    pub fn buffer_len(&self) -> usize {
        (self.span.end - self.span.start) as usize
    }

    /// Fills in what has yet to be written, and returns the reads for the rest.
    /// There is one, unless the record is very new or wraps around its log.
    pub fn start(&self, buf: &mut [u8]) -> impl Iterator<Item = DiskRead> + use<P> {
        self.log.gather(self.span.start, &mut buf[..self.buffer_len()])
    }

    /// Decides whether the bytes count. `None` is for a read that failed.
    pub fn finish(self, buf: Option<&[u8]>) -> Fetched {
        let Self { engine, log, key, hash, position, .. } = self;
        let skip = (position - self.span.start) as usize;
        let parse = |buf| Record::parse::<P>(Role::Value, buf, log.seed, position);
        let record = buf.and_then(|buf| parse(buf.get(skip..)?));
        let is_ours = |record: &Record| record.key == key.bytes && record.space == key.space;

        let stripe = &mut *engine.stripe(hash).write();
        // If not, the record may be old by now: it still answers this get, but no later one.
        let is_current =
            stripe.index.get(hash).is_some_and(|entry| log.position(entry.offset()) == position);
        match record {
            None if !is_current => return Fetched::Moved,
            None if buf.is_some() => {
                stripe.counts.corruptions += 1;
                engine.retire(stripe, hash);
            }
            Some(record) if is_ours(&record) && engine.has_expired(hash, record.expires) => {
                if !is_current {
                    return Fetched::Moved;
                }
                engine.retire(stripe, hash);
            }
            Some(record) if is_ours(&record) => {
                if is_current {
                    if !log.is_new(position) {
                        stripe.index.note_hit(hash);
                    }
                    stripe.keep_in_ram(hash, &record, 0);
                }
                engine.tally.count::<P>(Outcome::DiskHit);
                let start = skip + record.value_offset();
                return Fetched::Hit(start..start + record.value.len());
            }
            // The read failed, or found another key with the same tag.
            None | Some(_) => {}
        }
        engine.tally.count::<P>(Outcome::Miss);
        Fetched::Miss
    }
}
