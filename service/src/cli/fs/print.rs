//! The server's answers, and how people see them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use bytesize::ByteSize;
use serde::Deserialize;

use crate::cli::output::{Output, Stop};

#[derive(Deserialize)]
pub(super) struct Entry {
    name: String,
    pub path: String,
    #[serde(default)]
    rel_path: String,
    size: u64,
    pub is_dir: bool,
    mode: u32,
    mod_time: String,
}

impl Entry {
    /// Its name, with a `/` after that of a directory.
    pub fn label(&self) -> String {
        format!("{}{}", self.name, if self.is_dir { "/" } else { "" })
    }

    pub fn branch(&self) -> String {
        "  ".repeat(self.rel_path.matches('/').count()) + &self.label()
    }

    pub fn details(&self) -> String {
        let kind = if self.is_dir { 'd' } else { '-' };
        let bit = |(at, letter)| if self.mode & (0o400_u32 >> at) == 0 { '-' } else { letter };
        let bits: String = "rwxrwxrwx".char_indices().map(bit).collect();
        format!("{kind}{bits} {:>12} {}", self.size, self.mod_time)
    }
}

/// What list, tree, glob or grep found.
#[derive(Deserialize)]
pub(super) struct Found {
    #[serde(default)]
    pub entries: Vec<Entry>,
    #[serde(default)]
    pub matches: Vec<Match>,
    pub truncated: bool,
}

#[derive(Deserialize)]
pub(super) struct Match {
    path: String,
    line: u64,
    content: String,
    #[serde(default)]
    before_context: Vec<ContextLine>,
    #[serde(default)]
    after_context: Vec<ContextLine>,
}

#[derive(Deserialize)]
struct ContextLine {
    line: u64,
    content: String,
}

#[derive(Deserialize)]
pub(super) struct Warmed {
    directories: u64,
    files: u64,
    bytes: u64,
    skipped: u64,
    pub done: bool,
}

impl Display for Warmed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { directories, files, bytes, skipped, .. } = *self;
        let bytes = ByteSize(bytes);
        write!(f, "files: {files} ({bytes}), directories: {directories}, too large: {skipped}")
    }
}

impl Output {
    /// As grep does it: each line once, and with context, `--` between lines that aren't adjacent.
    pub(super) fn matches(&mut self, matches: &[Match], has_context: bool) -> Result<(), Stop> {
        let mut last = None;
        for matches in matches.chunk_by(|a, b| a.path == b.path) {
            let (path, mut lines) = (&matches[0].path, BTreeMap::new());
            let context =
                matches.iter().flat_map(|m| m.before_context.iter().chain(&m.after_context));
            lines.extend(context.map(|near| (near.line, ('-', &near.content))));
            lines.extend(matches.iter().map(|found| (found.line, (':', &found.content))));
            for (line, (mark, content)) in lines {
                let before = last.replace((path, line + 1));
                if has_context && before.is_some_and(|next| next != (path, line)) {
                    self.line("--")?;
                }
                self.line(&format!("{path}{mark}{line}{mark}{content}"))?;
            }
        }
        Ok(())
    }
}
