//! The JSON of entries and matches.

use std::io::{self, Write};

use jiff::Timestamp;
use ragfs_fs::search::MAX_RESULT_BYTES;
use ragfs_fs::{ContextLine, Entries, Error, ErrorKind, FsPath, Matches, Metadata, Result};
use serde::Serialize;

/// `value`, and a line break.
pub(super) fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("every key is a string");
    line.push(b'\n');
    line.shrink_to_fit();
    line
}

/// The same for a result, whose escapes can make it six times as long as what was found.
fn page(value: &impl Serialize) -> Result<Vec<u8>> {
    struct Bounded(Vec<u8>);
    impl Write for Bounded {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if self.0.len() + bytes.len() >= MAX_RESULT_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            self.0.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut json = Bounded(Vec::new());
    serde_json::to_writer(&mut json, value).map_err(|_| {
        let most = MAX_RESULT_BYTES >> 20;
        Error::new(
            ErrorKind::TooLarge,
            format!("the result is over {most} MiB as JSON: set a limit, or narrow the search"),
        )
    })?;
    json.0.push(b'\n');
    json.0.shrink_to_fit();
    Ok(json.0)
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    rel_path: Option<&'a str>,
    size: u64,
    is_dir: bool,
    mode: u32,
    mod_time: String,
}

impl<'a> Entry<'a> {
    fn new(path: &'a FsPath, rel_path: Option<&'a str>, metadata: &Metadata) -> Self {
        let Metadata { size, is_dir, mode, modified, .. } = *metadata;
        let mod_time = Timestamp::from_second(modified).unwrap_or_default().to_string();
        Self { name: path.name(), path: path.as_str(), rel_path, size, is_dir, mode, mod_time }
    }
}

pub(super) fn stat(path: &FsPath, metadata: &Metadata) -> Vec<u8> {
    line(&Entry::new(path, None, metadata))
}

pub(super) fn entries(found: &Entries, has_rel_paths: bool) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Page<'a> {
        entries: Vec<Entry<'a>>,
        truncated: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        next_token: Option<&'a str>,
    }
    let entries = found.entries.iter().map(|entry| {
        Entry::new(&entry.path, has_rel_paths.then_some(&entry.rel_path), &entry.metadata)
    });
    let next_token = found.next_token.as_deref();
    page(&Page { entries: entries.collect(), truncated: found.truncated, next_token })
}

/// Each side's context is there if it was asked for, even when it is empty.
pub(super) fn matches(found: &Matches, has_before: bool, has_after: bool) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Match<'a> {
        file: &'a str,
        path: &'a str,
        line: u64,
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        before_context: Option<&'a [ContextLine]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        after_context: Option<&'a [ContextLine]>,
    }
    #[derive(Serialize)]
    struct Page<'a> {
        matches: Vec<Match<'a>>,
        count: usize,
        truncated: bool,
    }
    let matches = found.matches.iter().map(|found| Match {
        file: &found.file,
        path: found.path.as_str(),
        line: found.line,
        content: &found.content,
        before_context: has_before.then_some(&found.before_context),
        after_context: has_after.then_some(&found.after_context),
    });
    let (count, truncated) = (found.matches.len(), found.truncated);
    page(&Page { matches: matches.collect(), count, truncated })
}
