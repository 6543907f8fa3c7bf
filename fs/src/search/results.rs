//! What a search finds.

use serde::Serialize;

use crate::{FsPath, Metadata};

/// Files and directories, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entries {
    /// The entries.
    pub entries: Vec<Entry>,
    /// Whether a limit cut something off. A level limit does so if a directory at its last
    /// level holds something that the call would have shown or entered.
    pub truncated: bool,
    /// Asks glob for its next page, if there is one.
    pub next_token: Option<String>,
}

/// A file or directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// From the root.
    pub path: FsPath,
    /// From the directory that was asked for.
    pub rel_path: String,
    /// What its listing says of it.
    pub metadata: Metadata,
    /// Whether it is a symbolic link to what `metadata` describes.
    pub is_link: bool,
}

impl Entry {
    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.path.as_str().len() + self.rel_path.len()
    }
}

/// Matching lines, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Matches {
    /// One for each line.
    pub matches: Vec<Match>,
    /// Whether the node limit cut off a match, or the level limit left something unsearched.
    pub truncated: bool,
}

/// A line that matches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// The file, from the path that was asked for. `.` if it is that path.
    pub file: String,
    /// The file, from the root.
    pub path: FsPath,
    /// The line's number, from 1.
    pub line: u64,
    /// The line, without its ending. What isn't UTF-8 shows as U+FFFD.
    pub content: String,
    /// The lines before it, whether they match or not.
    pub before_context: Vec<ContextLine>,
    /// The lines after it.
    pub after_context: Vec<ContextLine>,
}

impl Match {
    /// The memory that it takes, with its path as if that weren't shared: in JSON it isn't.
    pub(super) fn bytes(&self) -> usize {
        let context = self.before_context.iter().chain(&self.after_context).map(ContextLine::bytes);
        let texts = self.file.len() + self.path.as_str().len() + self.content.len();
        size_of::<Self>() + texts + context.sum::<usize>()
    }
}

/// A line near a match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ContextLine {
    /// Its number, from 1.
    pub line: u64,
    /// Its text, without its ending.
    pub content: String,
}

impl ContextLine {
    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.content.len()
    }
}

/// How much has been fetched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Warmed {
    /// Directories listed, with the one that was asked for.
    pub directories: u64,
    /// Files read.
    pub files: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Files left out for their size.
    pub skipped: u64,
}
