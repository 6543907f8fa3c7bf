//! Reads settings from a TOML file.

use std::path::Path;

use ragfs_fs::config::input::{NOT_UTF8, excerpt, nearest_name, read_config, split};
use toml::de::{DeTable, DeValue};

use super::error::{ConfigError, Origin};
use super::keys;
use super::load::Settings;
use super::value::Value;

pub(super) fn read(path: &Path, settings: &mut Settings) -> Result<(), ConfigError> {
    let text = &read_text(path)?;
    let source = Source { path, text };
    let root = DeTable::parse(text).map_err(|error| source.syntax_error(&error))?;
    source.collect("", root.get_ref(), settings)
}

fn read_text(path: &Path) -> Result<String, ConfigError> {
    let bytes = read_config(path).map_err(|fault| ConfigError::new(path.display(), fault))?;
    String::from_utf8(bytes).map_err(|error| {
        let origin = origin_at(path, error.as_bytes(), error.utf8_error().valid_up_to());
        ConfigError::new(origin, NOT_UTF8)
    })
}

fn origin_at(path: &Path, bytes: &[u8], offset: usize) -> Origin {
    let newlines = bytes.iter().take(offset).filter(|&&byte| byte == b'\n');
    Origin::File { path: path.to_owned(), line: newlines.count() + 1 }
}

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn syntax_error(&self, error: &toml::de::Error) -> ConfigError {
        let message = format!("invalid TOML: {}", error.message());
        let Some(span) = error.span() else {
            return ConfigError::new(self.path.display(), message);
        };
        let origin = origin_at(self.path, self.text.as_bytes(), span.start);
        let fix = r#"write each setting once, as key = "text" or key = 123"#;
        ConfigError::new(origin, format!("{message}; {fix}"))
    }

    fn collect(
        &self,
        prefix: &str,
        table: &DeTable<'_>,
        settings: &mut Settings,
    ) -> Result<(), ConfigError> {
        for (key, value) in table {
            let origin = origin_at(self.path, self.text.as_bytes(), key.span().start);
            let name = format!("{prefix}{}", excerpt(key.get_ref()));
            let written = &self.text[value.span()];
            let value = value.get_ref();

            // Otherwise a key could be set twice, once through quotes.
            if key.get_ref().contains('.') {
                let message = format!("unknown key {name:?}; write a dotted key without quotes");
                return Err(ConfigError::new(origin, message));
            }
            if let Some(key) = keys::names().find(|&key| key == name) {
                settings.set(key, convert(value, written), origin);
            } else if let Some(section) = keys::sections().find(|&section| section == name) {
                let Some(table) = value.as_table() else {
                    let message = format!("{section} is a section; start it with [{section}]");
                    return Err(ConfigError::new(origin, message));
                };
                settings.origins.insert(section, origin);
                self.collect(&format!("{section}."), table, settings)?;
            } else {
                return Err(ConfigError::new(origin, unknown(&name, value)));
            }
        }
        Ok(())
    }
}

fn unknown(name: &str, value: &DeValue<'_>) -> String {
    if value.is_table() {
        let section = nearest_name(name, keys::sections());
        format!("unknown section [{name}]; did you mean [{section}]?")
    } else {
        let (section, key) = split(nearest_name(name, keys::names()));
        format!("unknown key {name}; did you mean {key} in [{section}]?")
    }
}

fn convert(value: &DeValue<'_>, written: &str) -> Value {
    let text = |value: &DeValue<'_>| value.as_str().map(str::to_owned);
    Value {
        written: written.to_owned(),
        text: text(value),
        integer: value
            .as_integer()
            .and_then(|integer| u64::from_str_radix(integer.as_str(), integer.radix()).ok()),
        list: value
            .as_array()
            .and_then(|items| items.iter().map(|item| text(item.get_ref())).collect()),
    }
}
