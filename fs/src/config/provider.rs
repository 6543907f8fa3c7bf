//! Each provider's block in `ov.conf`.

use std::time::Duration;

use ragfs_host::Options;
use ragfs_providers::{MemoryConfig, ProviderConfig};

use super::section::Section;
use super::{CacheConfig, ProviderChoice};
use crate::{CacheOptions, Result};

pub(super) const NAMES: [&str; 5] = ["memory", "store", "redis", "mooncake", "yuanrong"];
/// OpenViking's plug-ins. A file may name one for its locks or queues while the cache is off.
const DYNAMIC: &str = "dynamic";

/// The `provider` key: one of [`NAMES`], or one that [`switch_on`] refuses.
pub(super) fn name(cache: &mut Section) -> Result<Option<&'static str>> {
    if cache.take_if("provider", DYNAMIC) {
        return Ok(Some(DYNAMIC));
    }
    cache.choice("provider", &NAMES)
}

/// Reads the keys of one of [`NAMES`], which need not be the chosen one.
pub(super) fn read(name: &str, mut block: Section) -> Result<ProviderChoice> {
    let config = match name {
        "redis" => {
            return Ok(ProviderChoice::Own(ProviderConfig::Redis(block.into_struct()?).into()));
        }
        "store" => return store(block),
        "memory" => {
            let capacity = block.size("memory_capacity")?;
            let config = capacity.map(|memory_capacity| MemoryConfig { memory_capacity });
            ProviderConfig::Memory(config.unwrap_or_default())
        }
        "mooncake" => {
            let texts = "local_hostname metadata_server master_server_addr protocol device_name";
            let numbers = "global_segment_size local_buffer_size replica_num sdk_concurrency \
                           operation_timeout_ms";
            check_types(&mut block, texts, numbers).map(|()| ProviderConfig::Mooncake)?
        }
        _ => {
            let numbers = "port connect_timeout_ms request_timeout_ms sdk_concurrency";
            check_types(&mut block, "host", numbers).map(|()| ProviderConfig::Yuanrong)?
        }
    };
    block.finish()?;
    Ok(ProviderChoice::Own(config.into()))
}

/// A cache that is on, if its provider can work. Its keys were in `block` of `cache`.
pub(super) fn switch_on(
    chosen: Option<ProviderChoice>,
    mut options: CacheOptions,
    cache: &Section,
    block: &str,
) -> Result<CacheConfig> {
    let fix = r#"set "store", "memory" or "redis""#;
    let refuse = |fault: String| cache.error("provider", format_args!("{fault}; {fix}"));
    let chosen = chosen.ok_or_else(|| refuse(format!("ragfs loads no {DYNAMIC:?} provider")))?;
    if let ProviderChoice::Own(config) = &chosen {
        config.check_available().map_err(|error| refuse(error.to_string()))?;
        if let ProviderConfig::Redis(redis) = &**config {
            redis.validate().map_err(|error| cache.error(block, error))?;
            // The cache's own deadline must not cut those short.
            let allowed = redis.connect_timeout_ms + redis.command_timeout_ms;
            options.provider_timeout = options.provider_timeout.max(Duration::from_millis(allowed));
        }
    }
    Ok(CacheConfig { provider: chosen, options })
}

fn store(mut block: Section) -> Result<ProviderChoice> {
    let defaults = Options::in_memory();
    let mut options = defaults.clone();
    options.data_dir = block.path("data_dir")?;
    options.disk_capacity = block.size("disk_capacity")?.unwrap_or(defaults.disk_capacity);
    options.memory_capacity = block.size("memory_capacity")?;
    options.l1_capacity = block.size("l1_capacity")?;
    options.region_size = block.size("region_size")?.unwrap_or(defaults.region_size);
    options.append_shards = block.take("append_shards")?.unwrap_or(defaults.append_shards);
    block.finish()?;
    if options.data_dir.is_some() {
        Ok(ProviderChoice::Own(ProviderConfig::Store(options).into()))
    } else if options == defaults {
        Ok(ProviderChoice::Embedded)
    } else {
        let fault = "sizes are for a store of its own, so set this too; or move them to [storage] \
                     in the server's TOML";
        Err(block.error("data_dir", fault))
    }
}

fn check_types(block: &mut Section, texts: &str, numbers: &str) -> Result<()> {
    texts.split(' ').try_for_each(|key| block.take::<String>(key).map(drop))?;
    numbers.split(' ').try_for_each(|key| block.take::<u64>(key).map(drop))
}
