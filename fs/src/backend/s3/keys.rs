//! Between paths and object keys.
//!
//! A chosen character is stored as `!` and two hex digits. A `!` is itself escaped only where it
//! would read as an escape, so no two names share a key, and all others have OpenViking's.

use super::S3Config;
use crate::{ErrorKind, FsPath, Result};

/// S3's limit, in bytes.
pub const MAX_KEY_LEN: usize = 1024;

pub struct Keys {
    /// Empty, or ends with `/`.
    root: String,
    /// Each chosen character, and its hex digits.
    escapes: Vec<(char, String)>,
}

impl Keys {
    pub fn new(config: &S3Config) -> Self {
        let prefix = config.prefix.trim_matches('/');
        let escape = |c| (c, format!("{:02X}", u32::from(c)));
        Self {
            root: if prefix.is_empty() { String::new() } else { format!("{prefix}/") },
            escapes: config.normalize_encoding_chars.chars().map(escape).collect(),
        }
    }

    /// What every key starts with.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// The key of a file.
    pub fn file(&self, path: &FsPath) -> String {
        format!("{}{}", self.root, self.encode(path.relative()))
    }

    /// The key of a directory's marker, which all keys under it start with.
    pub fn dir(&self, path: &FsPath) -> String {
        if path.is_root() { self.root.clone() } else { self.file(path) + "/" }
    }

    /// Refuses a path whose key is longer than S3 takes.
    pub fn check(&self, path: &FsPath) -> Result<()> {
        if self.file(path).len() > MAX_KEY_LEN {
            return Err(ErrorKind::InvalidPath.because(path, "its S3 key is over 1024 bytes"));
        }
        Ok(())
    }

    /// The name that leads to this segment of a key, if any does.
    pub fn name(&self, segment: &str) -> Option<String> {
        let name = self.decode(segment);
        let is_odd = matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\0']);
        (!is_odd && self.encode(&name) == segment).then_some(name)
    }

    fn encode(&self, text: &str) -> String {
        let mut key = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            match self.escapes.iter().find(|(chosen, _)| *chosen == c) {
                Some((_, digits)) => key.extend(["!", digits]),
                None if c == '!' && self.reads_as_escape(&text[at + 1..]) => key.push_str("!21"),
                None => key.push(c),
            }
        }
        key
    }

    fn decode(&self, key: &str) -> String {
        let mut pieces = key.split('!');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (c, rest) = match self.escaped_by(piece) {
                Some(c) => (c, &piece[2..]),
                None if self.reads_as_escape(piece) => ('!', &piece[2..]),
                None => ('!', piece),
            };
            text.push(c);
            text.push_str(rest);
        }
        text
    }

    /// The chosen character whose digits `text` starts with.
    fn escaped_by(&self, text: &str) -> Option<char> {
        self.escapes.iter().find(|(_, digits)| text.starts_with(digits)).map(|(c, _)| *c)
    }

    /// Whether a `!` before `text` is an escape: of a chosen character, or of such a `!`.
    fn reads_as_escape(&self, text: &str) -> bool {
        self.escaped_by(text.trim_start_matches("21")).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(chosen: &str) -> Keys {
        Keys::new(&S3Config { normalize_encoding_chars: chosen.into(), ..S3Config::default() })
    }

    #[test]
    fn only_chosen_characters_and_lookalikes_are_escaped() {
        for (name, key) in [("a?+", "a!3F!2B"), ("hi!", "hi!"), ("!21", "!21"), ("!3F", "!213F")] {
            assert_eq!(keys("?+").encode(name), key);
        }
        for segment in ["", ".", "..", "a?", "a\0"] {
            assert_eq!(keys("?+").name(segment), None);
        }
    }

    #[test]
    fn every_name_comes_back_from_its_key() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = ["!", "21", "3F", "?", "2", "1", "é", "3f"];
        for keys in ["", "?", "?!", "!"].map(keys) {
            for _ in 0..5000 {
                let name: String = (0..6).map(|_| pieces[rng.usize(..pieces.len())]).collect();
                assert_eq!(keys.name(&keys.encode(&name)), Some(name));
            }
        }
    }
}
