//! The providers, with real Redis servers.

mod conformance;
mod deployment;
mod in_process;
#[cfg(any(feature = "mooncake", feature = "yuanrong"))]
mod native;
#[cfg(any(feature = "mooncake", feature = "yuanrong"))]
mod native_faults;
mod outages;
mod redis;
mod security;
mod settings;

use futures_lite::future::block_on;
use ragfs_host::Bytes;
use ragfs_providers::{CacheProvider, Object, ProviderError, Retention};

const MIB: u64 = 1 << 20;

fn get(provider: &dyn CacheProvider, key: &str) -> Result<Option<Bytes>, ProviderError> {
    block_on(provider.get(key.to_owned().into()))
}

fn put(provider: &dyn CacheProvider, key: &str, value: &str) -> Result<(), ProviderError> {
    block_on(provider.put(Object::new(key.to_owned(), value.to_owned())))
}

fn hit(value: &'static str) -> Result<Option<Bytes>, ProviderError> {
    Ok(Some(value.into()))
}

fn long(object: Object) -> Object {
    Object { retention: Retention::Long, ..object }
}
