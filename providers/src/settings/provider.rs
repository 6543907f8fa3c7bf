//! Each provider's block of settings.

use ragfs_host::Options;

use super::{Result, Section};
use crate::{MemoryConfig, MooncakeConfig, ProviderConfig, YuanrongConfig};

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
            "mooncake" => Self::Mooncake(mooncake(block)?),
            _ => Self::Yuanrong(yuanrong(block)?),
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

fn mooncake(block: &mut Section) -> Result<MooncakeConfig> {
    let usual = MooncakeConfig::default();
    Ok(MooncakeConfig {
        local_hostname: block.take("local_hostname")?.unwrap_or(usual.local_hostname),
        metadata_server: block.take("metadata_server")?.unwrap_or(usual.metadata_server),
        master_server_addr: block.take("master_server_addr")?.unwrap_or(usual.master_server_addr),
        protocol: block.take("protocol")?.unwrap_or(usual.protocol),
        device_name: block.take("device_name")?.unwrap_or(usual.device_name),
        global_segment_size: block
            .size("global_segment_size")?
            .unwrap_or(usual.global_segment_size),
        local_buffer_size: block.size("local_buffer_size")?.unwrap_or(usual.local_buffer_size),
        replica_num: block.take("replica_num")?.unwrap_or(usual.replica_num),
        sdk_concurrency: block.take("sdk_concurrency")?.unwrap_or(usual.sdk_concurrency),
        operation_timeout_ms: block
            .take("operation_timeout_ms")?
            .unwrap_or(usual.operation_timeout_ms),
    })
}

fn yuanrong(block: &mut Section) -> Result<YuanrongConfig> {
    let usual = YuanrongConfig::default();
    Ok(YuanrongConfig {
        host: block.take("host")?.unwrap_or(usual.host),
        port: block.take("port")?.unwrap_or(usual.port),
        connect_timeout_ms: block.take("connect_timeout_ms")?.unwrap_or(usual.connect_timeout_ms),
        request_timeout_ms: block.take("request_timeout_ms")?.unwrap_or(usual.request_timeout_ms),
        sdk_concurrency: block.take("sdk_concurrency")?.unwrap_or(usual.sdk_concurrency),
    })
}
