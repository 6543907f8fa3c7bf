//! Where the cached filesystem keeps its objects. A provider knows keys and
//! bytes, and nothing of paths.
//!
//! ```
//! use ragfs_providers::{MemoryConfig, Object, ProviderConfig};
//!
//! # futures_lite::future::block_on(async {
//! let provider = ProviderConfig::Memory(MemoryConfig::default()).open()?;
//! provider.put(Object::new("greeting", "hello")).await?;
//! assert_eq!(provider.get("greeting".into()).await?.unwrap(), "hello");
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```

mod config;
#[cfg(any(feature = "memory", feature = "store"))]
mod in_process;
#[cfg(feature = "mooncake")]
mod mooncake;
#[cfg(feature = "native")]
#[doc(hidden)]
pub mod native;
mod native_config;
#[cfg(any(feature = "memory", feature = "store"))]
mod pool;
mod provider;
#[cfg(feature = "ragfs")]
mod ragfs;
mod ragfs_config;
#[cfg(feature = "redis")]
mod redis;
mod redis_config;
#[doc(hidden)]
pub mod settings;
mod side_runtime;
#[cfg(feature = "yuanrong")]
mod yuanrong;

pub use config::{MemoryConfig, OpenError, ProviderConfig};
#[cfg(any(feature = "memory", feature = "store"))]
pub use in_process::InProcess;
#[cfg(feature = "memory")]
pub use in_process::MemoryProvider;
#[cfg(feature = "store")]
pub use in_process::StoreProvider;
#[cfg(feature = "native")]
#[doc(inline)]
pub use native::NativeProvider;
pub use native_config::{MooncakeConfig, YuanrongConfig};
pub use provider::{CacheProvider, Object, ProviderError, Retention};
#[cfg(feature = "ragfs")]
pub use ragfs::RagfsProvider;
pub use ragfs_config::RagfsConfig;
pub use redis_config::{RedisConfig, RedisMode};
pub use side_runtime::SideRuntime;

#[cfg(feature = "redis")]
pub use self::redis::RedisProvider;
