//! The `memory` and `store` providers, which are both a ragfs store in this process.

use std::marker::PhantomData;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::{poll_immediate, try_join};
use ragfs_host::{Error, Options, Store};

use crate::pool::Pool;
use crate::{CacheProvider, Object, OpenError, ProviderError, Retention, SideRuntime};

/// Keeps objects in RAM, until the process ends.
#[cfg(feature = "memory")]
pub type MemoryProvider = InProcess<kind::Memory>;

/// Keeps objects in RAM and on disk, so they outlive the process.
#[cfg(feature = "store")]
pub type StoreProvider = InProcess<kind::Store>;

mod kind {
    #[cfg(feature = "memory")]
    pub enum Memory {}
    #[cfg(feature = "store")]
    pub enum Store {}
}

/// What `MemoryProvider` and `StoreProvider` share. A hit in RAM never leaves the caller's thread.
pub struct InProcess<Kind> {
    name: &'static str,
    store: Store<Pool>,
    pool: Pool,
    owns_store: bool,
    is_closed: AtomicBool,
    kind: PhantomData<Kind>,
}

#[cfg(feature = "memory")]
impl MemoryProvider {
    /// A provider that uses at most this many bytes. It fails if they are too few.
    pub fn new(memory_capacity: u64) -> Result<Self, OpenError> {
        let mut options = Options::in_memory();
        options.memory_capacity = Some(memory_capacity);
        Ok(Self::on("memory", &Store::open(&options)?, true))
    }
}

#[cfg(feature = "store")]
impl StoreProvider {
    /// Opens a store, which closes with the provider. This blocks, as [`Store::open`] does.
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        Ok(Self::on("store", &Store::open(options)?, true))
    }

    /// Uses a store that has other users, and leaves it open. They can't reach the provider's objects.
    pub fn embedded(store: Store) -> Self {
        Self::on("store", &store, false)
    }
}

impl<Kind> InProcess<Kind> {
    fn on(name: &'static str, store: &Store, owns_store: bool) -> Self {
        Self {
            name,
            store: store.private().with_device(Pool::Global),
            pool: Pool::Global,
            owns_store,
            is_closed: false.into(),
            kind: PhantomData,
        }
    }

    /// Leaves its blocking work to `runtime`.
    pub(crate) fn using(self, runtime: &SideRuntime) -> Self {
        let pool = Pool::Of(runtime.handle().clone());
        Self { store: self.store.with_device(pool.clone()), pool, ..self }
    }

    fn store(&self) -> Result<&Store<Pool>, ProviderError> {
        if self.is_closed.load(Relaxed) { Err(ProviderError::Closed) } else { Ok(&self.store) }
    }
}

#[async_trait]
impl<Kind: Send + Sync + 'static> CacheProvider for InProcess<Kind> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn is_exact(&self) -> bool {
        true
    }

    async fn get(&self, key: Bytes) -> Result<Option<Bytes>, ProviderError> {
        Ok(self.store()?.get(key).await?)
    }

    async fn put(&self, object: Object) -> Result<(), ProviderError> {
        Ok(put(self.store()?, object).await?)
    }

    async fn delete(&self, key: Bytes) -> Result<(), ProviderError> {
        Ok(self.store()?.delete(key).await?)
    }

    async fn get_many(&self, keys: Vec<Bytes>) -> Result<Vec<Option<Bytes>>, ProviderError> {
        let store = self.store()?;
        let mut values = Vec::with_capacity(keys.len());
        for (at, key) in keys.iter().enumerate() {
            let mut get = pin!(store.get(key));
            match poll_immediate(&mut get).await {
                Some(value) => values.push(value?),
                // Overlapping the gets has a cost, which only the disk repays.
                None => {
                    let (value, rest) = try_join(get, store.get_many(&keys[at + 1..])).await?;
                    values.push(value);
                    values.extend(rest);
                    break;
                }
            }
        }
        Ok(values)
    }

    async fn put_many(&self, objects: Vec<Object>) -> Result<(), ProviderError> {
        let store = self.store()?;
        for object in objects {
            put(store, object).await?;
        }
        Ok(())
    }

    async fn delete_many(&self, keys: Vec<Bytes>) -> Result<(), ProviderError> {
        let store = self.store()?;
        for key in keys {
            store.delete(key).await?;
        }
        Ok(())
    }

    async fn close(&self) -> Result<(), ProviderError> {
        self.is_closed.store(true, Relaxed);
        if !self.owns_store {
            return Ok(());
        }
        let store = self.store.clone();
        self.pool
            .run(move || store.close())
            .await
            .map_err(|error| ProviderError::Unavailable(format!("cannot close the store: {error}")))
    }
}

async fn put(store: &Store<Pool>, Object { key, value, retention }: Object) -> Result<(), Error> {
    match retention {
        Retention::Normal => store.put(key, value, None).await,
        Retention::Long => store.put_favoured(key, value, None).await,
    }
}

impl From<Error> for ProviderError {
    fn from(error: Error) -> Self {
        match error {
            Error::KeyTooLong { .. } | Error::ValueTooLarge { .. } => Self::TooLarge,
            Error::Closed => Self::Closed,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
