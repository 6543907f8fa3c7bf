//! The engine: stripes in memory, logs on disk, and the requests that use both.

mod get;
mod key;
mod mutate;
mod open;
mod peek;
mod prefetch;
mod replay;
mod tally;
mod usage;

use alloc::boxed::Box;
use core::ops::Range;

use lock_api::{Mutex, RwLock};

pub use self::get::{Fetch, Fetched, Lookup};
pub use self::key::{AsKey, Key};
pub use self::mutate::{Clear, Mutation};
pub use self::open::{Boot, ColdReason, Opening, Start};
pub use self::peek::{Head, HeadFetch, Peek, Seen, Version};
pub use self::replay::Replay;
use self::tally::Tally;
pub use self::usage::Usage;
use crate::atomic::{AtomicBool, AtomicU64, Ordering};
use crate::format::{NEVER, Secret, Superblock};
use crate::log::Log;
use crate::memory::{Stripe, reduce};
use crate::{AlignedBuf, Disk, Error, Flusher, Millis, Platform};

type StripeLock<P> = RwLock<<P as Platform>::StripeLock, Stripe>;

/// A key-value cache that any number of threads may share.
pub struct Engine<P: Platform> {
    platform: P,
    secret: Secret,
    stripes: Box<[StripeLock<P>]>,
    /// The stripes' indexes are one allocation, so that it can lie on huge pages.
    index_addresses: Range<usize>,
    tally: Tally,
    /// Each has an equal run of the stripes. There are none without a disk.
    logs: Box<[Log<P>]>,
    /// The superblock, and a block to write it from.
    superblock: Mutex<P::Lock, Option<(Superblock, AlignedBuf)>>,
    /// The most that a key and its value may have together.
    max_body: usize,
    /// The unit of the host's reads.
    sector: usize,
    /// How far an earlier run's clock was ahead of the platform's.
    clock_lead: Millis,
    clears: AtomicU64,
    stopped: AtomicBool,
}

impl<P: Platform> Engine<P> {
    /// The platform that the engine was opened with.
    pub fn platform(&self) -> &P {
        &self.platform
    }

    /// The number of logs.
    pub fn logs(&self) -> usize {
        self.logs.len()
    }

    /// Allocates the flusher of a log. Call it once for each, before serving.
    pub fn flusher(&self, log: usize) -> Flusher<'_, P> {
        Flusher::new(self, &self.logs[log])
    }

    /// Refuses requests from now on, and has the flushers write what is left and stop.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Release);
        for log in &self.logs {
            let mut state = log.state.lock();
            state.closing = true;
            state.abandon_stream();
            log.wake_flusher_if_needed(&self.platform, &mut state);
            self.platform.wake_writers(log.number);
        }
    }

    /// Records a clean stop, which outlasts a power loss. Every flusher must have stopped.
    pub async fn close<D: Disk>(&self, disk: &mut D) -> Result<(), D::Error> {
        let Some((mut superblock, mut block)) = self.superblock.lock().take() else {
            return Ok(());
        };
        superblock.run += 1;
        superblock.clean = true;
        self.stamp_journals(superblock.run);
        disk.sync().await?;
        Self::write_superblock(disk, &superblock, &mut block).await
    }

    /// The journal goes first: it may be ahead of the superblock, but never behind.
    fn stamp_journals(&self, run: u64) {
        for log in &self.logs {
            let mut state = log.state.lock();
            state.checkpoint.run = run;
            state.checkpoint.time = self.now();
            log.publish(&self.platform, &state);
        }
    }

    async fn write_superblock<D: Disk>(
        disk: &mut D,
        superblock: &Superblock,
        block: &mut [u8],
    ) -> Result<(), D::Error> {
        superblock.encode::<P>(block);
        disk.write(0, block).await?;
        disk.sync().await
    }

    #[inline]
    fn ensure_open(&self) -> Result<(), Error> {
        if self.stopped.load(Ordering::Acquire) { Err(Error::Closed) } else { Ok(()) }
    }

    /// The time that expiries go by. It leads the platform's if that was ever turned back.
    pub fn now(&self) -> Millis {
        self.platform.now().saturating_add(self.clock_lead)
    }

    /// Once this says yes, it never says no, in this run or a later one.
    #[inline]
    pub(crate) fn has_expired(&self, hash: u64, expires: Millis) -> bool {
        if expires == NEVER {
            return false;
        }
        let now = self.now();
        if let Some(log) = self.log(hash).filter(|_| expires <= now) {
            log.note_expiry(&self.platform, expires, now);
        }
        expires <= now
    }

    #[inline]
    pub(crate) fn stripe(&self, hash: u64) -> &StripeLock<P> {
        &self.stripes[reduce(hash, self.stripes.len())]
    }

    pub(crate) fn stripes(&self) -> &[StripeLock<P>] {
        &self.stripes
    }

    pub(crate) fn stripes_of(&self, log: usize) -> &[StripeLock<P>] {
        let count = self.stripes.len() / self.logs.len();
        &self.stripes[log * count..][..count]
    }

    #[inline]
    fn log(&self, hash: u64) -> Option<&Log<P>> {
        self.logs.get(reduce(hash, self.logs.len()))
    }
}
