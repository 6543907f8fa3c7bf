//! Lays the file and the environment over the defaults, and checks the result.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use super::error::{ConfigError, Origin};
use super::value::Value;
use super::{Config, env, file, keys};

/// What the user set. Values are checked only after all overrides, so that a variable can
/// replace a value in the file that this build refuses.
#[derive(Default)]
pub(super) struct Settings {
    values: BTreeMap<&'static str, Value>,
    pub origins: BTreeMap<&'static str, Origin>,
}

impl Settings {
    pub fn set(&mut self, key: &'static str, value: Value, origin: Origin) {
        for section in keys::sections_of(key) {
            self.origins.entry(section).or_insert(origin.clone());
        }
        self.origins.insert(key, origin);
        self.values.insert(key, value);
    }
}

impl Config {
    /// Reads `file`, if any, then the overrides in `env`, usually [`std::env::vars_os`].
    pub fn load(
        file: Option<&Path>,
        env: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Config, ConfigError> {
        let mut settings = Settings::default();
        if let Some(path) = file {
            file::read(path, &mut settings)?;
        }
        env::read(env, &mut settings)?;

        let mut config = Config { origins: settings.origins, ..Config::default() };
        for (key, set) in keys::KEYS {
            if let Some(value) = settings.values.get(key) {
                set(&mut config, value).map_err(|message| config.error(key, message))?;
            }
        }

        config.check_listen_addresses()?;
        config.check_body_limits()?;
        config.check_throttle()?;
        config.check_telemetry()?;
        Ok(config)
    }

    pub(super) fn is_set(&self, name: &str) -> bool {
        self.origins.contains_key(name)
    }

    /// Reports a clash between two keys at one that the user set.
    fn clash(&self, first: &str, second: &str, message: String) -> ConfigError {
        self.error(if self.is_set(first) { first } else { second }, message)
    }

    fn check_listen_addresses(&self) -> Result<(), ConfigError> {
        let address = self.server.listen_data_addr;
        if address != self.server.listen_ctrl_addr || address.port() == 0 {
            return Ok(());
        }
        Err(self.clash(
            "server.listen_ctrl_addr",
            "server.listen_data_addr",
            format!("listen_data_addr and listen_ctrl_addr are both {address}; change one port"),
        ))
    }

    fn check_body_limits(&self) -> Result<(), ConfigError> {
        let limits = self.server.request_limits;
        let (body, inflight) = (limits.max_body_bytes, limits.max_inflight_body_bytes);
        if inflight >= body {
            return Ok(());
        }
        Err(self.clash(
            "server.request_limits.max_inflight_body_bytes",
            "server.request_limits.max_body_bytes",
            format!(
                "max_inflight_body_bytes ({inflight}) is under max_body_bytes ({body}), so the \
                 largest body could never be sent; raise the first or lower the second"
            ),
        ))
    }
}
