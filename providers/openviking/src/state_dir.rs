//! The directory in which one process hands its ledger on to the next.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::ledger::{Entry, Millis, Slot};

const LEDGER_FILE: &str = "openviking.ledger";
const LOCK_FILE: &str = "openviking.lock";

/// What a clean close leaves. It needs no checksum and no sync: a damaged entry matches no value.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub token: u64,
    pub closed_at: Millis,
    /// The time to live that the entries were given.
    pub ttl: Millis,
    pub entries: Vec<(Slot, Entry)>,
}

/// A directory that this process has to itself.
pub struct StateDir {
    path: PathBuf,
    lock: File,
}

impl StateDir {
    /// Makes it if it is missing. A second process is refused, as neither would see the other's writes.
    pub fn lock(path: &Path) -> Result<Self, String> {
        let unusable = |error| format!("cannot use {path:?}: {error}; set state_dir elsewhere");
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(unusable)?;
        let lock = File::create(path.join(LOCK_FILE)).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.into(), lock }),
            Err(TryLockError::Error(error)) => Err(unusable(error)),
            Err(TryLockError::WouldBlock) => Err(format!(
                "another OpenViking process is using {path:?}; run one process for each backend, \
                 with a namespace and directories of its own"
            )),
        }
    }

    /// Removes the last handover for good, so that after a crash there is none.
    pub fn take(&self) -> Result<Option<Handover>, String> {
        let file = self.path.join(LEDGER_FILE);
        let bytes = fs::read(&file);
        match fs::remove_file(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
        .and_then(|()| File::open(&self.path)?.sync_all())
        .map_err(|error| format!("cannot remove {file:?}: {error}"))?;
        Ok(bytes.ok().and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub fn leave(&self, handover: &Handover) -> Result<(), String> {
        let file = self.path.join(LEDGER_FILE);
        let bytes = postcard::to_allocvec(handover).expect("it is all numbers");
        fs::write(&file, bytes)
            .map_err(|error| format!("cannot write {file:?}, so the next start is cold: {error}"))
    }
}

/// Makes up for the runs of a namespace that kept their ledger in `other`, under another provider:
/// each has missed the other's writes. Returns when the last of those began.
pub fn supersede(other: &Path) -> Option<SystemTime> {
    // If it can't be removed, no process of this user can start from it either.
    _ = fs::remove_file(other.join(LEDGER_FILE));
    fs::metadata(other.join(LOCK_FILE)).and_then(|lock| lock.modified()).ok()
}

impl Drop for StateDir {
    fn drop(&mut self) {
        // Closing the file wouldn't do, if the host has forked.
        _ = self.lock.unlock();
    }
}
