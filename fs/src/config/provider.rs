//! The choice of a provider in `ov.conf`.

use ragfs_host::Options;
use ragfs_providers::ProviderConfig;
use ragfs_providers::settings::{Result, Section};

use super::{CacheConfig, ProviderChoice};
use crate::CacheOptions;

/// OpenViking's plug-ins. A file may name one for its locks or queues while the cache is off.
const DYNAMIC: &str = "dynamic";

/// The `provider` key: one of ours, or one that [`switch_on`] refuses.
pub(super) fn name(cache: &mut Section) -> Result<Option<&'static str>> {
    if cache.take_if("provider", DYNAMIC) {
        return Ok(Some(DYNAMIC));
    }
    cache.choice("provider", &ProviderConfig::NAMES)
}

/// A cache that is on, if its provider can work. Its keys were in `block` of `cache`.
pub(super) fn switch_on(
    chosen: Option<ProviderConfig>,
    mut options: CacheOptions,
    cache: &Section,
    block: &str,
) -> Result<CacheConfig> {
    let fix = r#"set "store", "memory", "ragfs" or "redis""#;
    let refuse = |fault: String| cache.error("provider", format_args!("{fault}; {fix}"));
    let config = chosen.ok_or_else(|| refuse(format!("ragfs loads no {DYNAMIC:?} provider")))?;
    let provider = match &config {
        ProviderConfig::Store(store) if *store == Options::in_memory() => ProviderChoice::Embedded,
        ProviderConfig::Store(store) if store.data_dir.is_none() => {
            let fault = "sizes are for a store of its own, so set this too; or move them to \
                         [storage] in the server's TOML";
            return Err(cache.error(&format!("{block}.data_dir"), fault));
        }
        _ => {
            config.check_available().map_err(|error| refuse(error.to_string()))?;
            config.validate().map_err(|error| cache.error(block, error))?;
            options.provider_timeout = options.provider_timeout.max(config.call_timeout());
            ProviderChoice::Own(config.into())
        }
    };
    Ok(CacheConfig { provider, options })
}
