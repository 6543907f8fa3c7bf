//! What the providers on native SDKs share. An SDK's calls block, can't be cancelled, and may
//! give wrong bytes or land late; none of that gets past this module.

mod backoff;
#[allow(unsafe_code, reason = "it registers a handler with the C library")]
mod exit;
mod frame;
mod link;
mod pool;
mod sdk;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

pub use self::backoff::Backoff;
pub use self::frame::Name;
use self::link::Link;
use self::sdk::MAX_BATCH;
pub use self::sdk::Sdk;
pub(crate) use self::sdk::reach;
use self::writes::Writes;
use crate::{CacheProvider, Object, OpenError, ProviderError};

/// What a call gives.
pub type Result<T, E = ProviderError> = std::result::Result<T, E>;

/// What tells one native provider from another, apart from its [`Sdk`].
pub struct Profile {
    /// Its name in a config.
    pub name: &'static str,
    /// The size of its pool.
    pub threads: usize,
    /// The time for a call.
    pub deadline: Duration,
    /// The largest value that the SDK takes, with its frame.
    pub max_frame: usize,
}

/// The `mooncake` or the `yuanrong` provider.
pub struct NativeProvider {
    name: &'static str,
    max_frame: usize,
    link: Link,
    writes: Writes,
}

impl NativeProvider {
    /// `connect` runs on a thread of the pool, again and again until it succeeds.
    #[doc(hidden)]
    pub fn start(
        profile: Profile,
        connect: impl Fn() -> Result<Arc<dyn Sdk>> + Send + Sync + 'static,
    ) -> Result<Self, OpenError> {
        let link = Link::start(&profile, Arc::new(connect));
        Ok(Self {
            name: profile.name,
            max_frame: profile.max_frame,
            link: link.map_err(OpenError::Thread)?,
            writes: Writes::new(),
        })
    }

    /// The connected SDK, with nothing in between: the benchmark's peer.
    #[doc(hidden)]
    pub async fn bare(&self) -> Result<Arc<dyn Sdk>> {
        self.link.in_time(self.link.run(|sdk| Ok(sdk.clone()))).await
    }
}

#[async_trait]
impl CacheProvider for NativeProvider {
    fn name(&self) -> &'static str {
        self.name
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn get(&self, key: Bytes) -> Result<Option<Bytes>> {
        Ok(self.get_many(vec![key]).await?.pop().flatten())
    }

    async fn put(&self, object: Object) -> Result<()> {
        self.put_many(vec![object]).await
    }

    async fn delete(&self, key: Bytes) -> Result<()> {
        self.delete_many(vec![key]).await
    }

    async fn get_many(&self, keys: Vec<Bytes>) -> Result<Vec<Option<Bytes>>> {
        let asked: Vec<_> = keys.iter().map(|key| Name::of(key)).collect();
        let names = distinct(asked.clone());
        let fetch = self.link.run(move |sdk| {
            let mut frames = Vec::with_capacity(names.len());
            for batch in names.chunks(MAX_BATCH) {
                frames.extend(sdk.get(batch)?);
            }
            let open = |(name, frame): (&Name, Option<Bytes>)| frame::open(name, frame?);
            Ok((names.iter().zip(frames).map(open).collect::<Vec<_>>(), names))
        });
        let (opened, names) = self.link.in_time(fetch).await?;
        let value = |name| {
            let (value, stamp) = opened[names.binary_search(name).ok()?].as_ref()?;
            (!self.writes.is_disowned(name, *stamp)).then(|| value.clone())
        };
        Ok(asked.iter().map(value).collect())
    }

    async fn put_many(&self, objects: Vec<Object>) -> Result<()> {
        if objects.iter().any(|object| object.value.len() + frame::OVERHEAD > self.max_frame) {
            return Err(ProviderError::TooLarge);
        }
        // Of two values for a key the later stands here, where an SDK would keep the earlier.
        let values: HashMap<_, _> =
            objects.into_iter().map(|object| (Name::of(&object.key), object.value)).collect();
        let (names, values): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let put = async {
            let turn = self.writes.turn(&names).await;
            let put = self.link.run(move |sdk| {
                turn.write(|stamp| {
                    let mut batches = names.chunks(MAX_BATCH).zip(values.chunks(MAX_BATCH));
                    batches.try_for_each(|(names, values)| {
                        let seal = |(name, value): (_, &Bytes)| frame::seal(name, value, stamp);
                        sdk.put(names, &names.iter().zip(values).map(seal).collect::<Vec<_>>())
                    })
                })
            });
            put.await
        };
        self.link.in_time(put).await
    }

    async fn delete_many(&self, keys: Vec<Bytes>) -> Result<()> {
        let names = distinct(keys.iter().map(|key| Name::of(key)).collect());
        let delete = async {
            let turn = self.writes.turn(&names).await;
            let delete = self.link.run(move |sdk| {
                turn.write(|_| names.chunks(MAX_BATCH).try_for_each(|batch| sdk.delete(batch)))
            });
            delete.await
        };
        self.link.in_time(delete).await
    }

    /// Joins the threads. Those that are stuck in the SDK are left to end by themselves.
    async fn close(&self) -> Result<()> {
        if !self.link.close().await {
            tracing::warn!("leaving calls that are stuck in the {} SDK", self.name);
        }
        Ok(())
    }
}

/// Sorted, with each once: Mooncake fills only one buffer of a key that a batch repeats.
fn distinct(mut names: Vec<Name>) -> Vec<Name> {
    names.sort_unstable();
    names.dedup();
    names
}
