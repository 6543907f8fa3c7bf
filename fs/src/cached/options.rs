//! The cache's settings.

use std::time::Duration;

use crate::FsPath;

/// What is cached, and for how long it is trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CacheOptions {
    /// Keeps deployments apart in one provider. Processes that write one backend must share it.
    pub namespace: String,
    /// Larger files are not cached.
    pub max_file_size_bytes: u64,
    /// Nothing at or under these paths is cached.
    pub bypass_prefixes: Vec<FsPath>,
    /// How long a change made behind the cache's back may go unseen on a remote backend. Zero checks every read.
    pub revalidate_after: Duration,
    /// How long to wait for a provider whose own deadline fails.
    pub provider_timeout: Duration,
    /// How long a mutation of unknown outcome may take to land. Its path isn't cached meanwhile.
    pub settle_time: Duration,
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self {
            namespace: "openviking".into(),
            max_file_size_bytes: 1 << 20,
            bypass_prefixes: Vec::new(),
            revalidate_after: Duration::from_secs(3600),
            provider_timeout: Duration::from_secs(1),
            settle_time: Duration::from_secs(60),
        }
    }
}
