//! The async store.

mod conditional;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::{StreamExt, TryStreamExt, stream};
use ragfs_core::{AlignedBuf, AsKey, Error, Fetch, Fetched, Key, Lookup, Millis, Mutation, Usage};

pub use self::conditional::Location;
use crate::device::{Device, DiskRead, Threads};
use crate::lifecycle::Running;
use crate::platform::Os;
use crate::{BlockingStore, DiskIo, OpenError, Options, Recovery, hints};

/// The most reads that one batch get has in flight.
const BATCH_DEPTH: usize = 64;

/// A handle to an open store. Clones share it, and the last one dropped closes it.
///
/// It works under any async runtime. Every future may be cancelled: a put or
/// delete that didn't finish has changed nothing.
#[derive(Clone)]
pub struct Store<D = Threads> {
    running: Arc<Running>,
    device: D,
    is_private: bool,
}

/// The answer to [`Store::get_up_to`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limited {
    /// The value, or a miss.
    Got(Option<Bytes>),
    /// The value needs this many bytes of memory.
    Needs(usize),
}

impl Store {
    /// Opens the store and recovers what it held. This blocks, for up to 2 s
    /// more if another store has the directory.
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        Ok(Self { running: Arc::new(Running::open(options)?), device: Threads, is_private: false })
    }
}

impl<D: Device> Store<D> {
    /// A handle to the same store that reads the disk through `device`.
    pub fn with_device<E: Device>(&self, device: E) -> Store<E> {
        Store { running: self.running.clone(), device, is_private: self.is_private }
    }

    /// A handle to a second space of keys, which no other handle can read or change, but by
    /// [`clear`](Self::clear). A server keeps its own objects there, apart from its clients'.
    pub fn private(&self) -> Self
    where
        D: Clone,
    {
        Self { is_private: true, ..self.clone() }
    }

    /// A handle to the same store for code that isn't async.
    pub fn blocking(&self) -> BlockingStore {
        BlockingStore::from(self)
    }

    /// The key's value. One that is damaged or can't be read is a miss.
    #[inline]
    pub async fn get(&self, key: impl AsKey) -> Result<Option<Bytes>, Error> {
        // Moving a value out through a second future would take as long as finding it.
        if let Some(value) =
            self.get_now(key.as_key(), usize::MAX, |value| Box::<[u8]>::from(value))
        {
            return Ok(value.map(Bytes::from));
        }
        match self.get_up_to(key, usize::MAX).await? {
            Limited::Got(value) => Ok(value),
            Limited::Needs(_) => unreachable!("no value is over `usize::MAX`"),
        }
    }

    /// Like [`get`](Self::get), for a caller with a memory budget: it allocates at most about `max_len` bytes.
    pub async fn get_up_to(&self, key: impl AsKey, max_len: usize) -> Result<Limited, Error> {
        loop {
            match self.running.engine.get(self.key(&key), max_len, Bytes::copy_from_slice)? {
                Lookup::Hit(value) => return Ok(Limited::Got(Some(value))),
                Lookup::Miss => return Ok(Limited::Got(None)),
                Lookup::Over(len) => return Ok(Limited::Needs(len)),
                Lookup::Fetch(fetch) => {
                    if let Some(value) = self.fetch(fetch).await {
                        return Ok(Limited::Got(value));
                    }
                }
            }
        }
    }

    /// Says that these keys are about to be used, and for each whether it will be changed. That
    /// makes a batch of small requests faster, and has no other effect.
    pub fn prefetch<'k>(&self, keys: impl Iterator<Item = (Key<'k>, bool)>) {
        self.running.engine.prefetch(keys.map(|(key, is_change)| (self.in_space(key), is_change)));
    }

    /// A get that neither waits nor allocates. `None` if it would have to read the disk, or the
    /// value is over `max_len`. `copy` runs under a lock, so it should do no more than that.
    #[inline]
    pub fn get_now<T>(
        &self,
        key: impl AsKey,
        max_len: usize,
        copy: impl FnOnce(&[u8]) -> T,
    ) -> Option<Option<T>> {
        match self.running.engine.get(self.key(&key), max_len, copy) {
            Ok(Lookup::Hit(copied)) => Some(Some(copied)),
            Ok(Lookup::Miss) => Some(None),
            _ => None,
        }
    }

    /// The values of `keys`, in their order. The disk reads overlap.
    pub async fn get_many<K: AsKey>(&self, keys: &[K]) -> Result<Vec<Option<Bytes>>, Error> {
        let gets = (0..keys.len()).map(|at| self.get(keys[at].as_key()));
        stream::iter(gets).buffered(BATCH_DEPTH).try_collect().await
    }

    /// Sets the key's value, for `ttl` or until it is evicted. It waits if the disk is behind.
    pub async fn put(
        &self,
        key: impl AsKey,
        value: impl AsRef<[u8]>,
        ttl: Option<Duration>,
    ) -> Result<(), Error> {
        self.apply(self.prepare_put(&key, value.as_ref(), ttl)?).await
    }

    /// Like [`put`](Self::put), for a value that is to outlast others: it starts as if it were hot.
    pub async fn put_favoured(
        &self,
        key: impl AsKey,
        value: impl AsRef<[u8]>,
        ttl: Option<Duration>,
    ) -> Result<(), Error> {
        self.apply(self.prepare_put(&key, value.as_ref(), ttl)?.favoured()).await
    }

    /// Refuses a key and value of these lengths as [`put`](Self::put) would, before you have the value.
    pub fn check_put(&self, key_len: usize, value_len: usize) -> Result<(), Error> {
        self.running.engine.check_put(key_len, value_len)
    }

    /// Removes the key, if it is there.
    pub async fn delete(&self, key: impl AsKey) -> Result<(), Error> {
        self.apply(self.running.engine.delete(self.key(&key))?).await
    }

    /// Removes every key. Once begun, it goes on even if it is cancelled.
    pub async fn clear(&self) -> Result<(), Error> {
        let clear = self.running.engine.clear()?;
        for log in 0..self.running.engine.logs() {
            self.os().signals.when_ready(log, || clear.poll(log)).await;
        }
        Ok(())
    }

    /// What the store holds, and what it has done since it opened.
    pub fn usage(&self) -> Usage {
        self.running.engine.usage()
    }

    /// What it has read and written since it opened.
    pub fn disk_io(&self) -> DiskIo {
        let Some(files) = &self.os().files else { return DiskIo::default() };
        let ((reads, read_bytes), (writes, written_bytes)) =
            (files.reads.totals(), files.writes.totals());
        DiskIo { reads, read_bytes, writes, written_bytes }
    }

    /// What the open recovered.
    pub fn recovery(&self) -> Recovery {
        self.running.recovery
    }

    /// The directory of its files, as it was given. `None` if it is all in RAM.
    pub fn data_dir(&self) -> Option<&Path> {
        self.os().files.as_ref()?.data.dir()
    }

    /// Whether reads and writes bypass the page cache.
    pub fn is_direct(&self) -> bool {
        self.os().files.as_ref().is_some_and(|files| files.data.is_direct())
    }

    /// Writes and syncs everything, and frees the directory. This blocks.
    /// Afterwards every handle answers [`Error::Closed`].
    pub fn close(&self) -> io::Result<()> {
        self.running.close()
    }

    /// `None` means that the record moved, and must be looked up again.
    async fn fetch(&self, fetch: Fetch<'_, Os>) -> Option<Option<Bytes>> {
        let (buf, is_read) = self.read(fetch.buffer_len(), |buf| fetch.start(buf)).await;
        match fetch.finish(is_read.then_some(&buf)) {
            Fetched::Hit(range) => {
                let (bytes, start) = buf.into_parts();
                let mut value = Bytes::from(bytes);
                value.advance(start + range.start);
                value.truncate(range.len());
                Some(Some(value))
            }
            Fetched::Miss => Some(None),
            Fetched::Moved => None,
        }
    }

    /// Fills a buffer by the reads that `start` asks for, and says whether they all worked.
    async fn read<R: Iterator<Item = DiskRead>>(
        &self,
        len: usize,
        start: impl FnOnce(&mut [u8]) -> R,
    ) -> (AlignedBuf, bool) {
        let files = self.os().files.as_ref().expect("only a store with files fetches");
        let file = &files.data;
        let mut buf = AlignedBuf::new(len, file.sector());
        hints::use_huge_pages(buf.as_ptr().addr()..buf.as_ptr().addr() + len);
        let mut is_read = true;
        for read in start(&mut buf) {
            files.reads.record(read.range.len());
            let outcome;
            (buf, outcome) = self.device.read(file, read, buf).await;
            is_read &= outcome.is_ok();
        }
        (buf, is_read)
    }

    fn key<'a>(&self, key: &'a impl AsKey) -> Key<'a> {
        self.in_space(key.as_key())
    }

    fn in_space<'a>(&self, key: Key<'a>) -> Key<'a> {
        if self.is_private { Key { space: Key::PRIVATE, ..key } } else { key }
    }

    fn prepare_put<'a>(
        &'a self,
        key: &'a impl AsKey,
        value: &'a [u8],
        ttl: Option<Duration>,
    ) -> Result<Mutation<'a, Os>, Error> {
        let millis =
            |ttl: Duration| ttl.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(Millis::MAX);
        self.running.engine.put(self.key(key), value, ttl.map(millis))
    }

    async fn apply(&self, mut mutation: Mutation<'_, Os>) -> Result<(), Error> {
        self.os().signals.when_ready(mutation.log(), || mutation.poll()).await
    }

    fn os(&self) -> &Os {
        self.running.engine.platform()
    }
}
