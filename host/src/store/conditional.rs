//! Changes that depend on what a key holds: peek, decide, and change it if it still has that version.

use ragfs_core::{AsKey, Error, Millis, Peek, Seen, Version};

use super::Store;
use crate::device::Device;

/// What memory alone knows of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// Its version.
    pub version: Version,
    /// The bytes that a get would read, if it would go to the disk.
    pub disk_len: Option<usize>,
}

impl<D: Device> Store<D> {
    /// The time that expiries go by. It may lead the wall clock, so only differences mean anything.
    pub fn now(&self) -> Millis {
        self.running.engine.now()
    }

    /// Where the key is, with no read of the disk.
    pub fn locate(&self, key: impl AsKey) -> Result<Location, Error> {
        Ok(match self.running.engine.peek(self.key(&key))? {
            Peek::Seen(seen) => Location { version: seen.version, disk_len: None },
            Peek::Fetch(fetch) => {
                Location { version: fetch.version(), disk_len: Some(fetch.record_len()) }
            }
        })
    }

    /// The key's version, and its value's length and expiry. It doesn't read the value.
    pub async fn peek(&self, key: impl AsKey) -> Result<Seen, Error> {
        loop {
            let fetch = match self.running.engine.peek(self.key(&key))? {
                Peek::Seen(seen) => return Ok(seen),
                Peek::Fetch(fetch) => fetch,
            };
            let (buf, is_read) = self.read(fetch.buffer_len(), |buf| fetch.start(buf)).await;
            if let Some(seen) = fetch.finish(is_read.then_some(&buf)) {
                return Ok(seen);
            }
        }
    }

    /// Sets the key's value until `expires`, a time of [`now`](Self::now), if the key has this
    /// version. Otherwise it fails with [`Error::Changed`].
    pub async fn put_at(
        &self,
        key: impl AsKey,
        version: Version,
        value: impl AsRef<[u8]>,
        expires: Option<Millis>,
    ) -> Result<(), Error> {
        let put = self.prepare_put(&key, value.as_ref(), None)?;
        self.apply(put.expiring(expires).only_at(version)).await
    }

    /// Removes the key if it has this version. Otherwise it fails with [`Error::Changed`].
    pub async fn delete_at(&self, key: impl AsKey, version: Version) -> Result<(), Error> {
        self.apply(self.running.engine.delete(self.key(&key))?.only_at(version)).await
    }
}
