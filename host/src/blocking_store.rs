//! The store for programs with no async runtime.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use ragfs_core::{Error, Usage};

use crate::device::{Device, Plain, Threads};
use crate::{OpenError, Options, Recovery, Store, block_on};

/// A [`Store`] whose calls run on the caller's thread. Clones share it.
///
/// ```
/// use ragfs_host::{BlockingStore, Options};
///
/// # let dir = tempfile::tempdir()?;
/// let store = BlockingStore::open(&Options::new(dir.path()))?;
/// store.put("greeting", "hello", None)?;
/// assert_eq!(store.get("greeting")?.unwrap(), "hello");
/// store.close()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct BlockingStore(Store<Plain>);

impl<D: Device> From<&Store<D>> for BlockingStore {
    fn from(store: &Store<D>) -> Self {
        Self(store.with_device(Plain))
    }
}

impl From<&BlockingStore> for Store {
    fn from(store: &BlockingStore) -> Self {
        store.0.with_device(Threads)
    }
}

impl BlockingStore {
    /// See [`Store::open`].
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        Ok(Store::open(options)?.blocking())
    }

    /// See [`Store::get`].
    pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Bytes>, Error> {
        block_on(self.0.get(key))
    }

    /// Lends the value to `copy`, with no allocation if it is in RAM. `copy` may run under a
    /// lock, so it should do no more than that.
    #[inline]
    pub fn get_with<T>(
        &self,
        key: impl AsRef<[u8]>,
        mut copy: impl FnMut(&[u8]) -> T,
    ) -> Result<Option<T>, Error> {
        match self.0.get_now(key.as_ref(), usize::MAX, &mut copy) {
            Some(copied) => Ok(copied),
            None => Ok(self.get(key)?.map(|value| copy(&value))),
        }
    }

    /// See [`Store::get_many`]. The disk reads overlap, on a pool of threads.
    pub fn get_many<K: AsRef<[u8]>>(&self, keys: &[K]) -> Result<Vec<Option<Bytes>>, Error> {
        block_on(self.0.with_device(Threads).get_many(keys))
    }

    /// See [`Store::put`].
    pub fn put(
        &self,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        ttl: Option<Duration>,
    ) -> Result<(), Error> {
        block_on(self.0.put(key, value, ttl))
    }

    /// See [`Store::check_put`].
    pub fn check_put(&self, key_len: usize, value_len: usize) -> Result<(), Error> {
        self.0.check_put(key_len, value_len)
    }

    /// See [`Store::delete`].
    pub fn delete(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        block_on(self.0.delete(key))
    }

    /// See [`Store::clear`].
    pub fn clear(&self) -> Result<(), Error> {
        block_on(self.0.clear())
    }

    /// See [`Store::usage`].
    pub fn usage(&self) -> Usage {
        self.0.usage()
    }

    /// See [`Store::recovery`].
    pub fn recovery(&self) -> Recovery {
        self.0.recovery()
    }

    /// See [`Store::close`].
    pub fn close(&self) -> io::Result<()> {
        self.0.close()
    }
}
