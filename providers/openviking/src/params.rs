//! What `cache.params` in `ov.conf` says to the plug-in.

use std::path::PathBuf;
use std::time::Duration;

use ragfs_providers::ProviderConfig;
use ragfs_providers::settings::{self, Section};

/// The least time that a call gets.
const MIN_DEADLINE: Duration = Duration::from_secs(2);
/// Stands for no limit, and still tells an earlier entry from a later one.
const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

pub struct Params {
    pub provider: ProviderConfig,
    pub namespace: String,
    pub state_dir: PathBuf,
    pub ttl: Duration,
    pub max_entries: usize,
    /// Where the namespace's ledger is under the other providers, if that is elsewhere by default.
    pub other_state_dir: Option<PathBuf>,
    /// How long nothing is kept after another process may have written.
    pub settle: Duration,
    /// The time for each call but create and close.
    pub deadline: Duration,
}

impl Params {
    /// An error is one line that names the key, and never a value.
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let keys = serde_json::from_slice(json).map_err(|_| "expected a JSON object in { }")?;
        Self::read(&mut Section::top(keys)).map_err(|error| error.to_string())
    }

    fn read(top: &mut Section) -> settings::Result<Self> {
        let name = top.choice("provider", &ProviderConfig::NAMES)?;
        let provider = ProviderConfig::read_among(name.unwrap_or_default(), top)?;
        let namespace: String = top.take("namespace")?.unwrap_or_else(|| "openviking".into());
        let state_dir = top.path("state_dir")?;
        let ttl_seconds: u32 = top.take("ttl_seconds")?.unwrap_or(3600);
        let max_entries = top.take("max_entries")?.unwrap_or(4_000_000);
        let settle_seconds: u32 = top.take("settle_seconds")?.unwrap_or(30);
        top.finish()?;

        let provider =
            provider.ok_or_else(|| top.error("provider", r#"set one, such as "store""#))?;
        check(&provider, top)?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if !(1..=64).contains(&namespace.len()) || !namespace.bytes().all(is_plain) {
            return Err(top.error("namespace", "expected 1 to 64 letters, digits, - or _"));
        } else if max_entries == 0 {
            return Err(top.error("max_entries", "expected 1 or more"));
        }
        let in_home =
            std::env::home_dir().map(|home| home.join(".cache/ragfs-openviking").join(&namespace));
        let (state_dir, other_state_dir) = match (state_dir, &provider) {
            (Some(given), _) => (Some(given), None),
            (None, ProviderConfig::Store(store)) => (store.data_dir.clone(), in_home),
            (None, _) => (in_home, None),
        };
        Ok(Self {
            other_state_dir,
            state_dir: state_dir.ok_or_else(|| top.error("state_dir", "set this, or HOME"))?,
            ttl: if ttl_seconds == 0 { CENTURY } else { Duration::from_secs(ttl_seconds.into()) },
            settle: Duration::from_secs(settle_seconds.into()),
            deadline: provider.call_timeout().max(MIN_DEADLINE),
            provider,
            namespace,
            max_entries,
        })
    }
}

fn check(provider: &ProviderConfig, top: &Section) -> settings::Result<()> {
    provider.check_available().map_err(|error| top.error("provider", error))?;
    provider.validate().map_err(|error| top.error(provider.name(), error))?;
    match provider {
        ProviderConfig::Store(store) if store.data_dir.is_none() => {
            Err(top.error("store.data_dir", "set the directory for the cache's files"))
        }
        ProviderConfig::Redis(redis) if redis.read_from_replica => {
            let fault = "must be false, as a replica's lag would hide another process's writes";
            Err(top.error("redis.read_from_replica", fault))
        }
        _ => Ok(()),
    }
}
