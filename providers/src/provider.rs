//! What every provider does.

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::try_join_all;

/// A key-value cache. Its futures work under any async runtime, and may be cancelled.
///
/// It may lose objects at any time. The cached filesystem stays right even if it does worse.
#[async_trait]
pub trait CacheProvider: Send + Sync + 'static {
    /// Its name in a config.
    fn name(&self) -> &'static str;

    /// Whether other processes may use the same objects at the same time.
    fn is_shared(&self) -> bool;

    /// Whether a value that it returns is sure to be, byte for byte, one that was put
    /// under that key. Its caller then needs no checksum of its own.
    fn is_exact(&self) -> bool {
        false
    }

    /// The key's value.
    async fn get(&self, key: Bytes) -> Result<Option<Bytes>, ProviderError>;

    /// Sets a key's value.
    async fn put(&self, object: Object) -> Result<(), ProviderError>;

    /// Removes the key, if it is there.
    async fn delete(&self, key: Bytes) -> Result<(), ProviderError>;

    /// The values of `keys`, in their order.
    async fn get_many(&self, keys: Vec<Bytes>) -> Result<Vec<Option<Bytes>>, ProviderError> {
        try_join_all(keys.into_iter().map(|key| self.get(key))).await
    }

    /// Sets each. After an error, any of them may have been set.
    async fn put_many(&self, objects: Vec<Object>) -> Result<(), ProviderError> {
        try_join_all(objects.into_iter().map(|object| self.put(object))).await.map(drop)
    }

    /// Removes each. After an error, any of them may have been removed.
    async fn delete_many(&self, keys: Vec<Bytes>) -> Result<(), ProviderError> {
        try_join_all(keys.into_iter().map(|key| self.delete(key))).await.map(drop)
    }

    /// Frees what it holds. Later calls fail with [`ProviderError::Closed`].
    async fn close(&self) -> Result<(), ProviderError>;
}

/// A value to keep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// Its key.
    pub key: Bytes,
    /// Its bytes.
    pub value: Bytes,
    /// How hard to hold on to it.
    pub retention: Retention,
}

impl Object {
    /// An object of normal retention.
    pub fn new(key: impl Into<Bytes>, value: impl Into<Bytes>) -> Self {
        Self { key: key.into(), value: value.into(), retention: Retention::Normal }
    }
}

/// Which objects go first under pressure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Retention {
    /// These.
    #[default]
    Normal,
    /// These outlast normal ones that were used as much.
    Long,
}

/// Why a call failed. No message has a secret in it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProviderError {
    /// The provider is well, and doesn't take an object of this size.
    #[error("the object is too large for the provider")]
    TooLarge,
    /// There was no answer in time. A write may still take effect.
    #[error("the provider did not answer in time")]
    Timeout,
    /// It can't be reached, or refused.
    #[error("{0}")]
    Unavailable(String),
    /// It has been closed.
    #[error("the provider is closed")]
    Closed,
}
