//! Puts environment variables into JSON text, where they can't change its structure.

use regex::{Captures, Regex};
use serde_json::Value;

const VARIABLE: &str = r"\$(?<bare>[A-Za-z0-9_]+)|\$\{(?<braced>[A-Za-z0-9_]+)\}";

/// Replaces `$VAR` and `${VAR}`, and leaves unset ones as they are. Lines keep their numbers.
pub fn variables(json: &str, variable: impl Fn(&str) -> Option<String>) -> String {
    let or_variable = |other| Regex::new(&format!("{other}|{VARIABLE}")).expect("it is valid");
    let (outside, inside) = (or_variable(r#""(?:[^"\\]|\\.)*"?"#), or_variable(r"\\."));
    let value = |found: &Captures| variable(found.name("bare").or(found.name("braced"))?.as_str());

    let in_string = |found: &Captures| value(found).map_or_else(|| found[0].into(), escaped);
    let expanded = outside.replace_all(json, |found: &Captures| match value(found) {
        // With no quotes around it, it is one value: a number, say, or else text.
        Some(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)).to_string(),
        None => inside.replace_all(&found[0], in_string).into_owned(),
    });
    expanded.into_owned()
}

/// The first variable that is still in `text`, as it is written.
pub(super) fn leftover(text: &str) -> Option<&str> {
    Regex::new(VARIABLE).expect("it is valid").find(text).map(|found| found.as_str())
}

fn escaped(text: String) -> String {
    let quoted = Value::String(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
