//! What reading `ov.conf` has in common with reading the server's TOML.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bytesize::{ByteSize, MIB};
use strsim::normalized_damerau_levenshtein as similarity;

/// The fault of a file in another encoding.
pub const NOT_UTF8: &str = "the config file is not UTF-8; save it as UTF-8";

/// A config file's bytes, up to a limit.
pub fn read_config(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    // A pipe or a device has no length to check beforehand.
    File::open(path)
        .and_then(|file| file.take(MIB + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read the config file: {error}"))?;
    if bytes.len() as u64 > MIB {
        return Err("the config file is over 1 MiB; is this the right file?".into());
    }
    Ok(bytes)
}

/// The bytes in a size such as `512 MiB`.
pub fn parse_size(text: &str) -> Option<u64> {
    let ByteSize(bytes) = text.replace(char::is_whitespace, " ").parse().ok()?;
    // `bytesize` saturates on overflow, and reads "1.5", whose unit was forgotten, as 1 byte.
    let overflowed = bytes == u64::MAX;
    let lacks_unit = text.contains('.') && !text.contains(char::is_alphabetic);
    (!overflowed && !lacks_unit).then_some(bytes)
}

/// A dotted name's section, which may be empty, and its last part.
pub fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

/// The dotted name nearest to `unknown`. The last part counts most, so that a right key in
/// the wrong section beats that section's own keys.
pub fn nearest_name<'a>(unknown: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let unknown = unknown.to_lowercase();
    let (section, last) = split(&unknown);
    best(known, |name| {
        let (known_section, known_last) = split(name);
        4.0 * similarity(last, known_last) + similarity(section, known_section)
    })
}

/// The variable nearest to `unknown`. Shared letter pairs, unlike edit distance, still find a
/// key whose section was left out.
pub fn nearest_variable(unknown: &str, known: impl Iterator<Item = String>) -> String {
    let unknown = unknown.to_uppercase();
    best(known, |name| strsim::sorensen_dice(&unknown, name))
}

fn best<T: Default>(candidates: impl Iterator<Item = T>, score: impl Fn(&T) -> f64) -> T {
    let best = candidates.max_by(|a, b| score(a).total_cmp(&score(b)));
    best.unwrap_or_default()
}

/// Cuts the user's text to a length that suits a message.
pub fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 100;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Escapes the line breaks and terminal escapes that paths, keys and values may hold.
pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
