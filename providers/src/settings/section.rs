//! Takes a JSON object apart. Errors name the key and never the value, which may be a secret.

use std::fmt::Display;
use std::iter;
use std::path::PathBuf;

use serde::de::value::MapDeserializer;
use serde::de::{self, DeserializeOwned};
use serde_json::{Map, Value, json};

use super::input::{excerpt, nearest_name, parse_size, split};
use super::{Error, Result, expand, invalid};

/// An object, less the keys that have been taken from it. A `null` is a key left out.
pub struct Section {
    /// Its dotted name and a dot, or nothing at the top.
    prefix: String,
    rest: Map<String, Value>,
    /// The dotted names that have been asked for.
    known: Vec<String>,
}

impl Section {
    /// The outermost object.
    pub fn top(keys: Map<String, Value>) -> Self {
        Self { prefix: String::new(), rest: keys, known: Vec::new() }
    }

    /// Whether `key` is set, and not yet taken.
    pub fn has(&self, key: &str) -> bool {
        self.rest.get(key).is_some_and(|value| !value.is_null())
    }

    /// A fault in `key`.
    pub fn error(&self, key: &str, fault: impl Display) -> Error {
        invalid(format!("{}: {fault}", self.name(key)))
    }

    /// The object under `key`, which is empty if it is left out.
    pub fn section(&mut self, key: &str) -> Result<Self> {
        let keys = self.take_as(key, "an object in { }", |value| value.as_object().cloned())?;
        Ok(Self { prefix: format!("{}.", self.name(key)), ..Self::top(keys.unwrap_or_default()) })
    }

    /// The value of `key`.
    pub fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.remove(key) else { return Ok(None) };
        self.convert(key, value, |value| T::deserialize(value)).map(Some)
    }

    /// Takes `key` only if its value is `word`.
    pub fn take_if(&mut self, key: &str, word: &str) -> bool {
        self.rest.get(key).is_some_and(|value| value == word) && self.remove(key).is_some()
    }

    /// A number of bytes, with a unit or without.
    pub fn size(&mut self, key: &str) -> Result<Option<u64>> {
        let size = |value: &Value| value.as_u64().or_else(|| parse_size(value.as_str()?));
        self.take_as(key, r#"a size such as "512 MiB" or 536870912"#, size)
    }

    /// A path, in which a leading `~` is the home directory, and no variable is left.
    pub fn path(&mut self, key: &str) -> Result<Option<PathBuf>> {
        let path = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(Into::into);
        let path: Option<PathBuf> = self.take_as(key, r#"a path such as "./data""#, path)?;
        if let Some(variable) = path.as_ref().and_then(|path| expand::leftover(path.to_str()?)) {
            return Err(self.error(key, format_args!("{} is not set", excerpt(variable))));
        }
        let Some(in_home) = path.as_ref().and_then(|path| path.strip_prefix("~").ok()) else {
            return Ok(path);
        };
        let home = std::env::home_dir().ok_or_else(|| self.error(key, "~ needs HOME to be set"))?;
        Ok(Some(home.join(in_home)))
    }

    /// One of `words`.
    pub fn choice(&mut self, key: &str, words: &[&'static str]) -> Result<Option<&'static str>> {
        let word = |value: &Value| words.iter().copied().find(|word| value == word);
        self.take_as(key, format_args!("one of {words:?}"), word)
    }

    /// All of it, as a struct that has defaults and denies unknown fields.
    pub fn take_struct<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut fields = Map::new();
        for &key in field_names::<T>() {
            let Some(value) = self.remove(key) else { continue };
            // Each is tried alone, as serde doesn't say which field it refuses.
            let alone = |value: &Value| T::deserialize(json!({key: value})).map(|_| value.clone());
            fields.insert(key.into(), self.convert(key, value, alone)?);
        }
        self.finish()?;
        Ok(T::deserialize(fields).expect("each field is right"))
    }

    /// Refuses any key that is left.
    pub fn finish(&self) -> Result<()> {
        let Some(key) = self.rest.keys().next() else { return Ok(()) };
        let name = self.name(&excerpt(key));
        Err(unknown(&name, nearest_name(&name, self.known.iter().map(String::as_str))))
    }

    /// For a section that has OpenViking's keys too: refuses only what looks like one of `ours`.
    pub fn refuse_near_misses(&self, ours: &[&str]) -> Result<()> {
        for key in self.rest.keys().map(|key| excerpt(key)) {
            let name = self.name(&key);
            let nearest = nearest_name(&name, ours.iter().copied());
            let meant = split(nearest).1;
            let slips = strsim::damerau_levenshtein(&key.trim().to_lowercase(), meant);
            if name != nearest && slips <= if meant.len() > 5 { 2 } else { 1 } {
                return Err(unknown(&name, nearest));
            }
        }
        Ok(())
    }

    fn name(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    fn remove(&mut self, key: &str) -> Option<Value> {
        self.known.push(self.name(key));
        match self.rest.remove(key)? {
            Value::Null => None,
            // OpenViking takes `10.0` for `10`.
            Value::Number(number) => {
                let whole = number.to_string().strip_suffix(".0").and_then(|n| n.parse().ok());
                Some(Value::Number(whole.unwrap_or(number)))
            }
            value => Some(value),
        }
    }

    fn take_as<T>(
        &mut self,
        key: &str,
        expected: impl Display,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.remove(key) else { return Ok(None) };
        read(&value).map(Some).ok_or_else(|| self.error(key, format_args!("expected {expected}")))
    }

    /// A number or a boolean may be in quotes, as in `"$PORT"`, since OpenViking takes it so.
    fn convert<T>(
        &self,
        key: &str,
        value: Value,
        read: impl Fn(&Value) -> serde_json::Result<T>,
    ) -> Result<T> {
        read(&value).or_else(|error| {
            let unquoted = value.as_str().and_then(|text| serde_json::from_str(text).ok());
            let retried = unquoted.filter(|value: &Value| value.is_number() || value.is_boolean());
            let retried = retried.and_then(|value| read(&value).ok());
            retried.ok_or_else(|| self.error(key, without_value(&error.to_string())))
        })
    }
}

fn unknown(name: &str, meant: &str) -> Error {
    invalid(format!("unknown key {name}; did you mean {meant}?"))
}

/// Serde's messages quote the value first, and then say what was expected in Rust's terms.
fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ").map(|(_, expected)| expected) {
        Some("u32") => format!("expected a whole number from 0 to {}", u32::MAX),
        Some("u64" | "usize") => "expected a whole number, 0 or more".into(),
        Some("a boolean") => "expected true or false".into(),
        Some("a sequence") => "expected a list in [ ]".into(),
        Some(expected) => format!("expected {expected}"),
        None => message.into(),
    }
}

/// A struct that denies unknown fields names its own when it is offered one.
fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    #[derive(Debug, thiserror::Error)]
    #[error("the fields are {0:?}")]
    struct Fields(&'static [&'static str]);

    impl de::Error for Fields {
        fn custom<M: Display>(_: M) -> Self {
            Self(&[])
        }

        fn unknown_field(_: &str, fields: &'static [&'static str]) -> Self {
            Self(fields)
        }
    }

    let offered = T::deserialize(MapDeserializer::<_, Fields>::new(iter::once(("", ()))));
    offered.err().map_or(&[], |Fields(names)| names)
}
