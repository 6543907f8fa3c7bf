//! Each provider's block of settings.

use ragfs_host::Options;

use super::{Result, Section};
use crate::{MemoryConfig, ProviderConfig};

impl ProviderConfig {
    /// Every provider's name, which is also the key of its block.
    pub const NAMES: [&str; 6] = ["memory", "store", "ragfs", "redis", "mooncake", "yuanrong"];

    /// Reads the block of the provider `name`, which is one of [`NAMES`](Self::NAMES).
    pub fn read(name: &str, block: &mut Section) -> Result<Self> {
        let config = match name {
            "ragfs" => Self::Ragfs(block.take_struct()?),
            "redis" => Self::Redis(block.take_struct()?),
            "store" => Self::Store(store(block)?),
            "memory" => {
                let capacity = block.size("memory_capacity")?;
                let config = capacity.map(|memory_capacity| MemoryConfig { memory_capacity });
                Self::Memory(config.unwrap_or_default())
            }
            "mooncake" => {
                let texts =
                    "local_hostname metadata_server master_server_addr protocol device_name";
                let numbers = "global_segment_size local_buffer_size replica_num sdk_concurrency \
                               operation_timeout_ms";
                check_types(block, texts, numbers).map(|()| Self::Mooncake)?
            }
            _ => {
                let numbers = "port connect_timeout_ms request_timeout_ms sdk_concurrency";
                check_types(block, "host", numbers).map(|()| Self::Yuanrong)?
            }
        };
        block.finish()?;
        Ok(config)
    }

    /// Reads every provider's block in `parent`, so that a slip in any is found, and keeps that
    /// of `name`.
    pub fn read_among(name: &str, parent: &mut Section) -> Result<Option<Self>> {
        let mut chosen = None;
        for block in Self::NAMES {
            let config = Self::read(block, &mut parent.section(block)?)?;
            chosen = chosen.or((block == name).then_some(config));
        }
        Ok(chosen)
    }
}

fn store(block: &mut Section) -> Result<Options> {
    let mut options = Options::in_memory();
    options.data_dir = block.path("data_dir")?;
    options.disk_capacity = block.size("disk_capacity")?.unwrap_or(options.disk_capacity);
    options.memory_capacity = block.size("memory_capacity")?;
    options.l1_capacity = block.size("l1_capacity")?;
    options.region_size = block.size("region_size")?.unwrap_or(options.region_size);
    options.append_shards = block.take("append_shards")?.unwrap_or(options.append_shards);
    Ok(options)
}

fn check_types(block: &mut Section, texts: &str, numbers: &str) -> Result<()> {
    texts.split(' ').try_for_each(|key| block.take::<String>(key).map(drop))?;
    numbers.split(' ').try_for_each(|key| block.take::<u64>(key).map(drop))
}
