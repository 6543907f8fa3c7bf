//! Sorted listings, tree, glob, grep and warm, for any [`FileSystem`].

mod files;
mod glob;
mod grep;
mod line_regex;
mod options;
mod order;
mod results;
mod scan;
mod tree;
mod walk;
mod warm;

use std::fmt::Display;

use async_trait::async_trait;
pub use options::{GlobOptions, GrepOptions, ListOptions, SortBy, SortOrder, TreeOptions};
pub(crate) use order::Order;
pub use results::{ContextLine, Entries, Entry, Match, Matches, Warmed};

use crate::{Error, ErrorKind, FileSystem, FsPath, Result};

/// The longest glob or regular expression, in bytes.
pub const MAX_PATTERN_LEN: usize = 8 << 10;
/// The most lines of context on either side of a match.
pub const MAX_CONTEXT: usize = 1000;
/// The longest line of a text file that grep searches, in bytes. A longer one is an error.
pub const MAX_LINE_LEN: usize = 64 << 20;
/// The most memory that one call's result may take, in bytes. A larger one is an error.
pub const MAX_RESULT_BYTES: usize = 256 << 20;

/// What every [`FileSystem`] can do with its listings and reads.
///
/// No call enters a link to a directory. What vanishes during a call is skipped.
#[async_trait]
pub trait Search: FileSystem {
    /// A directory's entries in `ls` order: directories first, then by name, ignoring case.
    async fn read_dir(&self, path: &FsPath, options: &ListOptions) -> Result<Entries> {
        tree::read_dir(self, path, options).await
    }

    /// All that is under a directory, in `ls` order, each directory followed by its content.
    async fn tree(&self, path: &FsPath, options: &TreeOptions) -> Result<Entries> {
        tree::tree(self, path, options).await
    }

    /// The entries whose whole relative path matches, ordered by the bytes of each segment.
    ///
    /// `*` and `?` stop at a `/`, and `**` doesn't. `[ab]` and `{a,b}` give choices.
    async fn glob(&self, path: &FsPath, pattern: &str, options: &GlobOptions) -> Result<Entries> {
        glob::glob(self, path, pattern, options).await
    }

    /// The lines that match a regular expression, in a file or under a directory, in `ls` order.
    ///
    /// It searches dotfiles, and skips any file that has a NUL.
    async fn grep(&self, path: &FsPath, pattern: &str, options: &GrepOptions) -> Result<Matches> {
        grep::grep(self, path, pattern, options).await
    }

    /// Lists a subtree and reads its files of up to `max_file_size`, so that a cache has them.
    /// `progress` is called after each file.
    async fn warm(
        &self,
        path: &FsPath,
        max_file_size: u64,
        progress: impl for<'w> FnMut(&'w Warmed) + Send,
    ) -> Result<Warmed> {
        warm::warm(self, path, max_file_size, progress).await
    }
}

impl<F: FileSystem + ?Sized> Search for F {}

fn invalid(what: &str, cause: impl Display) -> Error {
    let cause = cause.to_string().replace(char::is_control, " ");
    Error::new(ErrorKind::InvalidOperation, format_args!("invalid {what}: {cause}"))
}

/// `advice` says how to ask for less.
fn too_many_results(start: &FsPath, advice: &str) -> Error {
    let cause = format_args!("the result would take over {} MiB; {advice}", MAX_RESULT_BYTES >> 20);
    ErrorKind::TooLarge.because(start, cause)
}

fn check_pattern_len(pattern: &str) -> Result<()> {
    if pattern.len() > MAX_PATTERN_LEN {
        return Err(invalid("pattern", format_args!("it is over {MAX_PATTERN_LEN} bytes")));
    }
    Ok(())
}

/// `None` if what a listing showed is gone, or has given way to something else.
fn unless_vanished<T>(outcome: Result<T>) -> Result<Option<T>> {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match outcome {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}
