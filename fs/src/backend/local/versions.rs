//! When a file's status proves which version of it this is.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_std::fs::{Metadata as Status, MetadataExt};

use crate::Validator;

const SECOND: i128 = 1_000_000_000;
/// Two writes this close together may get the same timestamp, in nanoseconds.
const TICK: i128 = 25_000_000;
/// The same where timestamps have no fraction of a second.
const COARSE_TICK: i128 = 2 * SECOND;
const SLOTS: usize = 1024;

/// Nanoseconds since the Unix epoch.
#[derive(Clone, Copy)]
pub(super) struct Time(i128);

impl Time {
    pub fn now() -> Self {
        Self(UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().cast_signed())
    }

    fn new(seconds: i64, nanoseconds: i64) -> Self {
        Self(i128::from(seconds) * SECOND + i128::from(nanoseconds))
    }
}

/// What validators need beyond a status. A collision in a table only costs a miss.
pub(super) struct Versions {
    last_stamp: AtomicU64,
    /// By inode, the modification time that our last replace gave it.
    stamps: [AtomicU64; SLOTS],
    /// By a directory's inode, how often we have changed one of its entries.
    changes: [AtomicU64; SLOTS],
    /// Part of every directory's validator. It starts at random, as `changes` starts afresh.
    epoch: AtomicU64,
}

impl Versions {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            last_stamp: AtomicU64::new(0),
            stamps: [const { AtomicU64::new(0) }; SLOTS],
            changes: [const { AtomicU64::new(0) }; SLOTS],
            epoch: AtomicU64::new(getrandom::u64()?),
        })
    }

    /// The validator of `status`, which was read after `now`, unless a write could yet leave it as it is.
    pub fn validator(&self, status: &Status, now: Time) -> Option<Validator> {
        let is_old = |time: Time, nanoseconds| {
            now.0 - time.0 >= if nanoseconds == 0 { COARSE_TICK } else { TICK }
        };
        let modified = Time::new(status.mtime(), status.mtime_nsec());
        let changed = Time::new(status.ctime(), status.ctime_nsec());
        let is_settled = if is_old(modified, status.mtime_nsec()) {
            is_old(changed, status.ctime_nsec()) || self.is_stamped(status.ino(), modified)
        } else {
            modified.0 > now.0 && is_old(changed, status.ctime_nsec())
        };
        let [epoch, changes] = match status.is_dir() {
            true => [&self.epoch, &self.changes[slot(status.ino())]].map(|n| n.load(SeqCst)),
            false => [0, 0],
        };
        let (modified, changed, mode) = (modified.0 as u64, changed.0 as u64, status.mode().into());
        let proof =
            [status.dev(), status.ino(), status.len(), modified, changed, mode, epoch, changes];
        is_settled.then(|| Validator::new(proof.map(u64::to_le_bytes).as_flattened()))
    }

    /// A modification time for a new file that no other has, and that no later write can get.
    pub fn stamp(&self, inode: u64) -> SystemTime {
        // Odd, so that it never passes for a time without a fraction.
        let latest = (Time::now().0 - TICK - 1_000_000).max(0) as u64 | 1;
        let after = |last: u64| latest.max((last + 1) | 1);
        let stamp = after(self.last_stamp.update(SeqCst, SeqCst, after));
        self.stamps[slot(inode)].store(stamp, SeqCst);
        UNIX_EPOCH + Duration::from_nanos(stamp)
    }

    fn is_stamped(&self, inode: u64, modified: Time) -> bool {
        modified.0 != 0 && modified.0 == self.stamps[slot(inode)].load(SeqCst).into()
    }

    /// Changes the validator of the directory with this inode.
    pub fn outdate(&self, inode: u64) {
        self.changes[slot(inode)].fetch_add(1, SeqCst);
    }

    /// Changes the validator of every directory.
    pub fn outdate_all(&self) {
        self.epoch.fetch_add(1, SeqCst);
    }
}

fn slot(inode: u64) -> usize {
    // Directories' inodes tend to be multiples of a power of two.
    xxhash_rust::xxh3::xxh3_64(&inode.to_le_bytes()) as usize % SLOTS
}
