//! What holds the data port's keys.

pub(crate) mod claim;

use std::io;
use std::time::Duration;

use bytes::Bytes;
use ragfs_host::device::{Device, Threads};
use ragfs_host::{Error, Key, Limited, Store, Usage};

/// A handle to the engine that `storage.engine` names. Its methods are those of [`Store`].
pub(crate) enum Engine<D = Threads> {
    Native(Store<D>),
}

impl<D: Device> Engine<D> {
    /// The native store, for what no other engine can do.
    pub fn native(&self) -> Option<&Store<D>> {
        match self {
            Self::Native(store) => Some(store),
        }
    }

    pub fn with_device<E: Device>(&self, device: E) -> Engine<E> {
        match self {
            Self::Native(store) => Engine::Native(store.with_device(device)),
        }
    }

    pub async fn get_up_to(&self, key: Key<'_>, max_len: usize) -> Result<Limited, Error> {
        match self {
            Self::Native(store) => store.get_up_to(key, max_len).await,
        }
    }

    pub fn check_put(&self, key_len: usize, value_len: usize) -> Result<(), Error> {
        match self {
            Self::Native(store) => store.check_put(key_len, value_len),
        }
    }

    pub async fn put(
        &self,
        key: Key<'_>,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<(), Error> {
        match self {
            Self::Native(store) => store.put(key, value, ttl).await,
        }
    }

    pub async fn delete(&self, key: Key<'_>) -> Result<(), Error> {
        match self {
            Self::Native(store) => store.delete(key).await,
        }
    }

    pub fn usage(&self) -> Usage {
        match self {
            Self::Native(store) => store.usage(),
        }
    }

    pub fn close(&self) -> io::Result<()> {
        match self {
            Self::Native(store) => store.close(),
        }
    }
}
