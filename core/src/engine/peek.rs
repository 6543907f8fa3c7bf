//! What a key holds, short of its value, for changes that depend on it.

use super::{Engine, Fetch, Key};
use crate::aligned::align_up;
use crate::format::Record;
use crate::memory::Stripe;
use crate::{DiskRead, Error, Millis, Platform};

/// A state of a key. While it has the same one, it holds the same.
///
/// The reverse isn't so: copying a value forward gives it a new version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(Place);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    Nowhere,
    /// At this position, which its log never uses again.
    Log(u64),
    /// In RAM alone, after this many puts to its stripe.
    Ram(u64),
}

/// All about a value but its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// Its length.
    pub len: usize,
    /// When it expires, by [`Engine::now`].
    pub expires: Option<Millis>,
}

/// What a key held at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    /// For [`Mutation::only_at`](super::Mutation::only_at).
    pub version: Version,
    /// `None` if it had no value.
    pub head: Option<Head>,
}

/// The start of a peek.
pub enum Peek<'a, P: Platform> {
    /// Memory had the answer.
    Seen(Seen),
    /// The log has it.
    Fetch(HeadFetch<'a, P>),
}

/// A peek that needs the log. It reads the record's header and key, however long the value.
pub struct HeadFetch<'a, P: Platform> {
    fetch: Fetch<'a, P>,
    record_len: usize,
}

impl<P: Platform> Engine<P> {
    /// Looks `key` up, which counts as neither a hit nor a miss.
    pub fn peek<'a>(&'a self, key: impl Into<Key<'a>>) -> Result<Peek<'a, P>, Error> {
        self.ensure_open()?;
        let key = key.into();
        let hash = key.hash(&self.secret);
        let stripe = &mut *self.stripe(hash).write();
        let found = stripe.ram.find(hash, key.bytes, |_| ());
        let found = found.map(|found| (found.value.len(), found.expires));
        if found.is_none()
            && let Some(mut fetch) = self.fetch(stripe, key, hash)
        {
            let record_len = fetch.buffer_len();
            let end = fetch.position + (Record::HEADER_LEN + key.bytes.len()) as u64;
            fetch.span.end = fetch.span.end.min(align_up(end, self.sector));
            return Ok(Peek::Fetch(HeadFetch { fetch, record_len }));
        }
        Ok(Peek::Seen(self.see(stripe, hash, found)))
    }

    pub(super) fn version(&self, stripe: &Stripe, hash: u64) -> Version {
        Version(match self.log(hash).and_then(|log| Some((log, stripe.index.get(hash)?))) {
            Some((log, entry)) => Place::Log(log.position(entry.offset())),
            None if stripe.ram.contains(hash) => Place::Ram(stripe.counts.puts),
            None => Place::Nowhere,
        })
    }

    /// `found` is the length and expiry of the key's current record.
    fn see(&self, stripe: &mut Stripe, hash: u64, mut found: Option<(usize, Millis)>) -> Seen {
        if found.take_if(|&mut (_, expires)| self.has_expired(hash, expires)).is_some() {
            self.retire(stripe, hash);
        }
        let head = found.map(|(len, at)| Head { len, expires: (at != Millis::MAX).then_some(at) });
        Seen { version: self.version(stripe, hash), head }
    }
}

impl<P: Platform> HeadFetch<'_, P> {
    /// The key's version when the peek began.
    pub fn version(&self) -> Version {
        Version(Place::Log(self.fetch.position))
    }

    /// The size of the buffer that a get of the whole value would take.
    pub fn record_len(&self) -> usize {
        self.record_len
    }

    /// As [`Fetch::buffer_len`].
    pub fn buffer_len(&self) -> usize {
        self.fetch.buffer_len()
    }

    /// As [`Fetch::start`].
    pub fn start(&self, buf: &mut [u8]) -> impl Iterator<Item = DiskRead> + use<P> {
        self.fetch.start(buf)
    }

    /// As [`Fetch::finish`]. `None` means that the key changed meanwhile: peek again.
    pub fn finish(self, buf: Option<&[u8]>) -> Option<Seen> {
        let Fetch { engine, log, key, hash, position, ref span } = self.fetch;
        let found = buf.and_then(|buf| {
            Record::parse_head(
                buf.get((position - span.start) as usize..)?,
                key,
                log.seed,
                position,
            )
        });
        let stripe = &mut *engine.stripe(hash).write();
        let is_current = engine.version(stripe, hash) == self.version();
        is_current.then(|| engine.see(stripe, hash, found))
    }
}
