//! What holds the data port's keys: the native store, or foyer.

pub(crate) mod claim;
#[cfg(feature = "foyer")]
pub(crate) mod foyer;

use std::io;
use std::time::Duration;

use bytes::Bytes;
use ragfs_fs::config::{FsConfig, ProviderChoice};
use ragfs_host::device::{Device, Threads};
use ragfs_host::{DiskIo, Error, Key, Limited, Store, Usage};

use crate::config::{Config, ConfigError, EngineName};

/// A handle to the engine that `storage.engine` names. Its methods are those of [`Store`].
pub(crate) enum Engine<D = Threads> {
    Native(Store<D>),
    #[cfg(feature = "foyer")]
    Foyer(std::sync::Arc<foyer::Foyer>),
}

/// Why a put changed nothing.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PutError {
    #[error(transparent)]
    Store(#[from] Error),
    #[cfg(feature = "foyer")]
    #[error(r#"the foyer engine has no time to live; leave out ttl, or use engine = "cache2""#)]
    NoTimeToLive,
}

/// Refuses a cache of files that needs the native store, if there is none.
pub(crate) fn check_files(config: &Config, files: &FsConfig) -> Result<(), ConfigError> {
    let provider = files.cache.as_ref().map(|cache| &cache.provider);
    if config.storage.engine == EngineName::Cache2
        || !matches!(provider, Some(ProviderChoice::Embedded))
    {
        return Ok(());
    }
    Err(config.error(
        "storage.engine",
        "foyer cannot hold the cache of files; use \"cache2\", or an ov.conf whose store provider \
         has a data_dir of its own",
    ))
}

impl<D: Device> Engine<D> {
    /// The native store, for what no other engine can do.
    pub fn native(&self) -> Option<&Store<D>> {
        match self {
            Self::Native(store) => Some(store),
            #[cfg(feature = "foyer")]
            Self::Foyer(_) => None,
        }
    }

    pub fn with_device<E: Device>(&self, device: E) -> Engine<E> {
        match self {
            Self::Native(store) => Engine::Native(store.with_device(device)),
            #[cfg(feature = "foyer")]
            Self::Foyer(foyer) => Engine::Foyer(foyer.clone()),
        }
    }

    pub async fn get_up_to(&self, key: Key<'_>, max_len: usize) -> Result<Limited, Error> {
        match self {
            Self::Native(store) => store.get_up_to(key, max_len).await,
            // Boxed, so that the native store's requests don't carry its size.
            #[cfg(feature = "foyer")]
            Self::Foyer(foyer) => Ok(Box::pin(foyer.get_up_to(key, max_len)).await),
        }
    }

    pub fn check_put(&self, key_len: usize, value_len: usize) -> Result<(), Error> {
        match self {
            Self::Native(store) => store.check_put(key_len, value_len),
            #[cfg(feature = "foyer")]
            Self::Foyer(foyer) => foyer.check_put(key_len, value_len),
        }
    }

    pub async fn put(
        &self,
        key: Key<'_>,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<(), PutError> {
        match self {
            Self::Native(store) => Ok(store.put(key, value, ttl).await?),
            #[cfg(feature = "foyer")]
            Self::Foyer(_) if ttl.is_some() => Err(PutError::NoTimeToLive),
            #[cfg(feature = "foyer")]
            Self::Foyer(foyer) => Ok(foyer.put(key, &value)?),
        }
    }

    pub async fn delete(&self, key: Key<'_>) -> Result<(), Error> {
        match self {
            Self::Native(store) => store.delete(key).await,
            #[cfg(feature = "foyer")]
            Self::Foyer(foyer) => foyer.delete(key),
        }
    }

    pub fn usage(&self) -> Usage {
        match self {
            Self::Native(store) => store.usage(),
            #[cfg(feature = "foyer")]
            Self::Foyer(foyer) => foyer.usage(),
        }
    }

    pub fn disk_io(&self) -> DiskIo {
        match self {
            Self::Native(store) => store.disk_io(),
            #[cfg(feature = "foyer")]
            Self::Foyer(foyer) => foyer.disk_io(),
        }
    }

    /// Foyer starts cold, and so has nothing to save.
    pub fn close(&self) -> io::Result<()> {
        self.native().map_or(Ok(()), Store::close)
    }
}
