//! The `ragfs` provider's settings.

use std::fmt;

use serde::Deserialize;

use crate::OpenError;

/// The `ragfs` provider's settings. An empty string is a setting left out.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RagfsConfig {
    /// The data port of any node: `http://host:port`. This or `control_urls` is required.
    pub data_url: String,
    /// The control ports of some nodes.
    pub control_urls: Vec<String>,
    /// The environment variable that has the cluster's token.
    pub token_env: String,
    /// Starts every key, with a colon after it.
    pub key_prefix: String,
    /// The time for a request, redirects included.
    pub timeout_ms: u64,
}

impl Default for RagfsConfig {
    fn default() -> Self {
        Self {
            data_url: String::new(),
            control_urls: Vec::new(),
            token_env: String::new(),
            key_prefix: "ragfs-cache".into(),
            timeout_ms: 1000,
        }
    }
}

impl RagfsConfig {
    /// Checks the settings. It reads no environment variable.
    pub fn validate(&self) -> Result<(), OpenError> {
        #[cfg(feature = "ragfs")]
        return crate::ragfs::client_settings(self).map(drop);
        #[cfg(not(feature = "ragfs"))]
        Err(OpenError::MissingFeature("ragfs"))
    }
}

/// Shows nothing that may hold a password or a token by mistake.
impl fmt::Debug for RagfsConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RagfsConfig")
            .field("key_prefix", &self.key_prefix)
            .field("timeout_ms", &self.timeout_ms)
            .finish_non_exhaustive()
    }
}
