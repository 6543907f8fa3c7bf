//! The `ragfs` provider.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use ragfs_client::{Builder, Client, Error};
use tokio::sync::Semaphore;

use crate::{CacheProvider, Object, OpenError, ProviderError, RagfsConfig, SideRuntime};

/// Each takes a connection.
const MAX_REQUESTS: usize = 64;
/// With what isn't ASCII. As `%` is among them, distinct bytes give distinct text.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// Keeps objects in a ragfs cluster, where other processes may use them too.
pub struct RagfsProvider {
    client: Client,
    key_prefix: String,
    requests: Arc<Semaphore>,
    timeout: Duration,
    runtime: SideRuntime,
}

impl RagfsProvider {
    /// Checks the settings, and contacts nothing. The cluster may be down.
    pub fn open(config: &RagfsConfig) -> Result<Self, OpenError> {
        let mut settings = client_settings(config)?;
        if !config.token_env.is_empty() {
            // The name isn't shown, in case it is the token itself.
            let unset = || bad("token_env", "the variable that it names is not set");
            let token = std::env::var_os(&config.token_env).ok_or_else(unset)?;
            settings = settings.token(token.to_string_lossy());
        }
        Ok(Self {
            client: settings.build().map_err(|error| bad("token_env", error))?,
            key_prefix: config.key_prefix.clone(),
            requests: Semaphore::new(MAX_REQUESTS).into(),
            timeout: Duration::from_millis(config.timeout_ms),
            runtime: SideRuntime::start("ragfs-client").map_err(OpenError::Thread)?,
        })
    }

    fn name_of(&self, key: &[u8]) -> String {
        format!("{}:{}", self.key_prefix, percent_encode(key, ESCAPED))
    }

    /// Runs a batch of `len` requests on the side thread, once it is their turn.
    async fn run<T: Send + 'static>(
        &self,
        len: usize,
        batch: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, ProviderError> {
        let turn = self.requests.clone().acquire_many_owned(len.min(Client::BATCH_WIDTH) as u32);
        let patience = self.timeout;
        let in_turn = async move {
            let _turn = tokio::time::timeout(patience, turn).await.or(Err(Error::Timeout))?;
            batch.await
        };
        self.runtime.run(in_turn).await.ok_or(ProviderError::Closed)?.map_err(translate)
    }

    /// Puts each value, or deletes for `None`. A map has only the last of two writes of a key,
    /// so none race. All are tried, so that one node's failure doesn't keep them from the rest.
    async fn write(&self, writes: HashMap<String, Option<Bytes>>) -> Result<(), ProviderError> {
        let (len, client) = (writes.len(), self.client.clone());
        let write = move |(key, value): (String, Option<Bytes>)| {
            let client = client.clone();
            async move {
                match value {
                    Some(value) => client.put(&key, value).await,
                    // A key that is too long has no value.
                    None => match client.delete(&key).await {
                        Err(Error::TooLarge(_)) => Ok(()),
                        outcome => outcome,
                    },
                }
            }
        };
        let outcomes = stream::iter(writes).map(write).buffer_unordered(Client::BATCH_WIDTH);
        self.run(len, outcomes.fold(Ok(()), |all, one| std::future::ready(all.and(one)))).await
    }
}

#[async_trait]
impl CacheProvider for RagfsProvider {
    fn name(&self) -> &'static str {
        "ragfs"
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn get(&self, key: Bytes) -> Result<Option<Bytes>, ProviderError> {
        Ok(self.get_many(vec![key]).await?.pop().flatten())
    }

    async fn put(&self, object: Object) -> Result<(), ProviderError> {
        self.put_many(vec![object]).await
    }

    async fn delete(&self, key: Bytes) -> Result<(), ProviderError> {
        self.delete_many(vec![key]).await
    }

    async fn get_many(&self, keys: Vec<Bytes>) -> Result<Vec<Option<Bytes>>, ProviderError> {
        let names: Vec<_> = keys.iter().map(|key| self.name_of(key)).collect();
        let client = self.client.clone();
        self.run(keys.len(), async move { client.get_many(&names).await }).await
    }

    async fn put_many(&self, objects: Vec<Object>) -> Result<(), ProviderError> {
        let puts = objects.into_iter().map(|put| (self.name_of(&put.key), Some(put.value)));
        self.write(puts.collect()).await
    }

    async fn delete_many(&self, keys: Vec<Bytes>) -> Result<(), ProviderError> {
        self.write(keys.iter().map(|key| (self.name_of(key), None)).collect()).await
    }

    async fn close(&self) -> Result<(), ProviderError> {
        self.runtime.stop();
        Ok(())
    }
}

/// All but the token. The client checks each as it is added, so that a fault has its key.
pub(crate) fn client_settings(config: &RagfsConfig) -> Result<Builder, OpenError> {
    let checked = |key, settings: Builder| match settings.clone().build() {
        Ok(_) => Ok(settings),
        Err(error) => Err(bad(key, error)),
    };
    let mut settings = Client::builder();
    if !config.data_url.is_empty() {
        settings = checked("data_url", settings.data_url(&config.data_url))?;
    }
    let settings = config.control_urls.iter().fold(settings, Builder::control_url);
    let settings = checked("control_urls", settings)?;
    checked("timeout_ms", settings.timeout(Duration::from_millis(config.timeout_ms)))
}

fn bad(key: &'static str, problem: impl ToString) -> OpenError {
    OpenError::RagfsSetting { key, problem: problem.to_string() }
}

fn translate(error: Error) -> ProviderError {
    match error {
        Error::TooLarge(_) => ProviderError::TooLarge,
        Error::Timeout => ProviderError::Timeout,
        Error::UnknownOutcome(cause) if *cause == Error::Timeout => ProviderError::Timeout,
        error => ProviderError::Unavailable(error.to_string()),
    }
}
