//! Chooses a provider, and opens it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::{CacheProvider, MooncakeConfig, RagfsConfig, RedisConfig, SideRuntime, YuanrongConfig};

/// A provider and its settings. Every one can be named, whatever the features.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProviderConfig {
    /// This process's RAM.
    Memory(MemoryConfig),
    /// A store of the provider's own.
    Store(ragfs_host::Options),
    /// A ragfs server or cluster.
    Ragfs(RagfsConfig),
    /// A Redis server, sentinel group or cluster.
    Redis(RedisConfig),
    /// Mooncake Store.
    Mooncake(MooncakeConfig),
    /// Yuanrong DataSystem.
    Yuanrong(YuanrongConfig),
}

/// The `memory` provider's settings.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryConfig {
    /// All of its memory, in bytes: 256 MiB unless set.
    pub memory_capacity: u64,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self { memory_capacity: 256 << 20 }
    }
}

/// Why a provider would not open. No message has a secret in it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The provider of this name isn't compiled in.
    #[error("the {0} provider requires the `{0}` feature: cargo build --release --features {0}")]
    MissingFeature(&'static str),
    /// A native SDK's library would not load.
    #[error("cannot load the library: {0}")]
    Library(String),
    /// A setting of a provider on a native SDK can't work.
    #[error("the {provider} setting `{key}` must be {expected}")]
    NativeSetting {
        /// The provider's name.
        provider: &'static str,
        /// The setting's name.
        key: &'static str,
        /// The rest of the sentence.
        expected: String,
    },
    /// A setting of the `ragfs` provider can't work.
    #[error("the ragfs setting `{key}`: {problem}")]
    RagfsSetting {
        /// Its name.
        key: &'static str,
        /// What is wrong.
        problem: String,
    },
    /// A Redis setting can't work.
    #[error("the Redis setting `{key}` {problem}")]
    RedisSetting {
        /// Its name.
        key: &'static str,
        /// The rest of the sentence.
        problem: String,
    },
    /// The store would not open.
    #[error(transparent)]
    Store(#[from] ragfs_host::OpenError),
    /// The system refused a thread.
    #[error("cannot start the provider's thread: {0}")]
    Thread(io::Error),
}

impl ProviderConfig {
    /// The provider's name, which is also its feature's.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Memory(_) => "memory",
            Self::Store(_) => "store",
            Self::Ragfs(_) => "ragfs",
            Self::Redis(_) => "redis",
            Self::Mooncake(_) => "mooncake",
            Self::Yuanrong(_) => "yuanrong",
        }
    }

    /// Fails if the provider isn't compiled in.
    pub fn check_available(&self) -> Result<(), OpenError> {
        let is_available = match self {
            Self::Memory(_) => cfg!(feature = "memory"),
            Self::Store(_) => cfg!(feature = "store"),
            Self::Ragfs(_) => cfg!(feature = "ragfs"),
            Self::Redis(_) => cfg!(feature = "redis"),
            Self::Mooncake(_) => cfg!(feature = "mooncake"),
            Self::Yuanrong(_) => cfg!(feature = "yuanrong"),
        };
        if is_available { Ok(()) } else { Err(OpenError::MissingFeature(self.name())) }
    }

    /// Fails if a setting can't work. It changes nothing and contacts nothing.
    pub fn validate(&self) -> Result<(), OpenError> {
        match self {
            Self::Ragfs(ragfs) => ragfs.validate(),
            Self::Redis(redis) => redis.validate(),
            Self::Mooncake(mooncake) => mooncake.validate(),
            Self::Yuanrong(yuanrong) => yuanrong.validate(),
            _ => Ok(()),
        }
    }

    /// The time that its settings give a call, which a caller's own deadline must not cut short.
    pub fn call_timeout(&self) -> Duration {
        Duration::from_millis(match self {
            // It may wait as long for its turn as for its answer.
            Self::Ragfs(ragfs) => ragfs.timeout_ms.saturating_mul(2),
            Self::Redis(redis) => redis.connect_timeout_ms + redis.command_timeout_ms,
            Self::Mooncake(mooncake) => mooncake.operation_timeout_ms,
            Self::Yuanrong(yuanrong) => yuanrong.deadline_ms(),
            _ => 0,
        })
    }

    /// Like [`open`](Self::open), for a library that must leave no thread behind: what would run
    /// on the process's pool runs on `runtime`. Stop that once the provider is closed.
    #[cfg_attr(not(any(feature = "memory", feature = "store")), expect(unused_variables))]
    pub fn open_on(&self, runtime: &SideRuntime) -> Result<Arc<dyn CacheProvider>, OpenError> {
        match self {
            #[cfg(feature = "memory")]
            Self::Memory(config) => {
                Ok(Arc::new(crate::MemoryProvider::new(config.memory_capacity)?.using(runtime)))
            }
            #[cfg(feature = "store")]
            Self::Store(options) => {
                Ok(Arc::new(crate::StoreProvider::open(options)?.using(runtime)))
            }
            _ => self.open(),
        }
    }

    /// Opens the provider. This blocks while a store recovers, and never waits for a network.
    pub fn open(&self) -> Result<Arc<dyn CacheProvider>, OpenError> {
        match self {
            #[cfg(feature = "memory")]
            Self::Memory(config) => {
                Ok(Arc::new(crate::MemoryProvider::new(config.memory_capacity)?))
            }
            #[cfg(feature = "store")]
            Self::Store(options) => Ok(Arc::new(crate::StoreProvider::open(options)?)),
            #[cfg(feature = "ragfs")]
            Self::Ragfs(config) => Ok(Arc::new(crate::RagfsProvider::open(config)?)),
            #[cfg(feature = "redis")]
            Self::Redis(config) => Ok(Arc::new(crate::RedisProvider::open(config)?)),
            #[cfg(feature = "mooncake")]
            Self::Mooncake(config) => Ok(Arc::new(crate::NativeProvider::mooncake(config)?)),
            #[cfg(feature = "yuanrong")]
            Self::Yuanrong(config) => Ok(Arc::new(crate::NativeProvider::yuanrong(config)?)),
            #[allow(unreachable_patterns, reason = "a build may have every provider")]
            _ => Err(OpenError::MissingFeature(self.name())),
        }
    }
}
