//! Reads settings from environment variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use ragfs_fs::config::input::{excerpt, nearest_variable};

use super::error::{ConfigError, Origin};
use super::keys;
use super::load::Settings;
use super::value::Value;

/// The later prefix wins.
const PREFIXES: [&str; 2] = ["PERCAS_CONFIG_", "RAGFS_CONFIG_"];

pub(super) fn read(
    env: impl IntoIterator<Item = (OsString, OsString)>,
    settings: &mut Settings,
) -> Result<(), ConfigError> {
    // Sorted, so that the same environment always gives the same error.
    let env = BTreeMap::from_iter(env);
    for prefix in PREFIXES {
        for (name, value) in &env {
            if let Some(suffix) = name.to_string_lossy().strip_prefix(prefix) {
                set(prefix, &excerpt(suffix), value, settings)?;
            }
        }
    }
    Ok(())
}

fn set(
    prefix: &str,
    suffix: &str,
    value: &OsStr,
    settings: &mut Settings,
) -> Result<(), ConfigError> {
    let origin = Origin::Variable(format!("{prefix}{suffix}"));
    let Some(key) = keys::names().find(|key| suffix_for(key) == suffix) else {
        let nearest = nearest_variable(suffix, keys::names().map(suffix_for));
        let message = format!("unknown setting; did you mean {prefix}{nearest}?");
        return Err(ConfigError::new(origin, message));
    };
    let Some(text) = value.to_str() else {
        return Err(ConfigError::new(origin, "the value is not UTF-8"));
    };
    settings.set(key, convert(text), origin);
    Ok(())
}

fn suffix_for(key: &str) -> String {
    key.replace('.', "_").to_uppercase()
}

fn convert(text: &str) -> Value {
    let items = text.trim().trim_matches(['[', ']']).split(',');
    let items = items.map(str::trim).filter(|item| !item.is_empty());
    Value {
        written: format!("{text:?}"),
        text: Some(text.to_owned()),
        integer: text.trim().parse().ok(),
        list: Some(items.map(str::to_owned).collect()),
    }
}
