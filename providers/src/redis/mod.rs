//! The `redis` provider.

mod connection;
mod connector;
mod dialer;
mod link;
mod request;
mod sentinels;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use self::link::Link;
use self::request::Request;
use crate::{CacheProvider, Object, OpenError, ProviderError, RedisConfig, SideRuntime};

/// Redis's default `proto-max-bulk-len`. A longer argument makes it drop the connection.
const MAX_ARGUMENT_LEN: usize = 512 << 20;

/// Keeps objects in Redis, where other processes may use them too.
pub struct RedisProvider {
    link: Arc<Link>,
    runtime: SideRuntime,
}

impl RedisProvider {
    /// Checks the settings, and connects in the background. Redis may be down.
    pub fn open(config: &RedisConfig) -> Result<Self, OpenError> {
        config.validate()?;
        let link = Arc::new(Link::new(config)?);
        let runtime = SideRuntime::start("ragfs-redis").map_err(OpenError::Thread)?;
        runtime.handle().spawn(link.clone().keep_connected());
        Ok(Self { link, runtime })
    }

    async fn call(&self, request: Request) -> Result<Vec<Option<Bytes>>, ProviderError> {
        let link = self.link.clone();
        let outcome = self.runtime.run(async move { link.call(&request).await }).await;
        outcome.unwrap_or(Err(ProviderError::Closed))
    }
}

#[async_trait]
impl CacheProvider for RedisProvider {
    fn name(&self) -> &'static str {
        "redis"
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn get(&self, key: Bytes) -> Result<Option<Bytes>, ProviderError> {
        Ok(self.call(Request::Get(vec![key])).await?.pop().flatten())
    }

    async fn put(&self, object: Object) -> Result<(), ProviderError> {
        self.put_many(vec![object]).await
    }

    async fn delete(&self, key: Bytes) -> Result<(), ProviderError> {
        self.delete_many(vec![key]).await
    }

    async fn get_many(&self, keys: Vec<Bytes>) -> Result<Vec<Option<Bytes>>, ProviderError> {
        self.call(Request::Get(keys)).await
    }

    async fn put_many(&self, objects: Vec<Object>) -> Result<(), ProviderError> {
        if objects.iter().any(|object| object.key.len() + object.value.len() > MAX_ARGUMENT_LEN) {
            return Err(ProviderError::TooLarge);
        }
        self.call(Request::Put(objects)).await.map(drop)
    }

    async fn delete_many(&self, keys: Vec<Bytes>) -> Result<(), ProviderError> {
        self.call(Request::Delete(keys)).await.map(drop)
    }

    async fn close(&self) -> Result<(), ProviderError> {
        self.runtime.stop();
        Ok(())
    }
}
