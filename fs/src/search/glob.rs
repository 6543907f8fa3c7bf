//! `glob`.

use globset::GlobBuilder;
use regex::bytes::{Regex, RegexBuilder};

use super::order::Order;
use super::tree::page;
use super::walk::{Node, Plan, Visit, Walk, relative};
use super::{Entries, GlobOptions, check_pattern_len, invalid};
use crate::{FileSystem, FsPath, Result};

pub(super) async fn glob<F: FileSystem + ?Sized>(
    fs: &F,
    path: &FsPath,
    pattern: &str,
    options: &GlobOptions,
) -> Result<Entries> {
    if pattern.starts_with('/') && !path.is_root() {
        return Err(invalid("pattern", "it starts with /, so the path to search must be /"));
    }
    let pattern = Pattern::new(pattern)?;
    if options.page_size == Some(0) {
        return Err(invalid("page size", "it is 0"));
    }
    let token = options.continuation_token.as_deref();
    let last = token.map(|token| last_of_page(token, path)).transpose()?;
    let visit = |node: &Node| {
        let rel_path = relative(&node.path, path);
        let is_new = last.as_ref().is_none_or(|last| segments(&node.path).gt(segments(last)));
        Visit {
            show: is_new
                && pattern.regex.is_match(rel_path.as_bytes())
                && (options.show_hidden || !node.is_hidden()),
            enter: node.metadata.is_dir
                && (is_new || last.as_ref().is_some_and(|last| last.starts_with(&node.path)))
                && pattern.may_match_under(rel_path, node.level),
        }
    };
    let (level_limit, wanted) = (options.level_limit, options.page_size);
    let plan = Plan { order: Order::Bytes, level_limit, wanted, visit: &visit };
    let mut walk = Walk::under(fs, path, plan).await?;
    let advice = "page with page_size and continuation_token, or narrow the pattern";
    let (entries, has_more) = page(&mut walk, path, 0, options.page_size, advice).await?;
    let next_token = entries.last().filter(|_| has_more).map(|last| last.path.to_string());
    Ok(Entries { entries, truncated: has_more || walk.was_cut().await?, next_token })
}

/// A token is the path of a page's last entry, so it stays good while files come and go.
fn last_of_page(token: &str, start: &FsPath) -> Result<FsPath> {
    let last = FsPath::new(token).ok();
    last.filter(|last| last.as_str() == token && last.starts_with(start))
        .ok_or_else(|| invalid("continuation token", "no glob of this path gives it"))
}

fn segments(path: &FsPath) -> impl Iterator<Item = &str> {
    path.as_str().split('/')
}

struct Pattern<'a> {
    regex: Regex,
    /// Its first segments, as far as they are plain names.
    prefix: Vec<&'a str>,
    /// The deepest level of a match.
    depth: usize,
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Result<Self> {
        check_pattern_len(text)?;
        let text = text.trim_start_matches('/').trim_start_matches("./");
        if text.is_empty() {
            return Err(invalid("pattern", "it is empty"));
        }
        let glob = GlobBuilder::new(text).literal_separator(true).backslash_escape(true).build();
        let glob = glob.map_err(|error| invalid("pattern", error.kind()))?;
        // globset's `?` is one byte, where a name's character may have several.
        let regex = RegexBuilder::new(&glob.regex().replace("[^/]", "(?u:[^/])"))
            .dot_matches_new_line(true)
            .build()
            .map_err(|_| invalid("pattern", "it is too complex, or has a bad range"))?;
        let is_plain = |segment: &&str| !segment.contains(['*', '?', '[', '{', '\\']);
        let prefix = text.split('/').take_while(is_plain).collect();
        let depth = if text.contains("**") { usize::MAX } else { text.split('/').count() };
        Ok(Self { regex, prefix, depth })
    }

    fn may_match_under(&self, dir: &str, level: usize) -> bool {
        level < self.depth && dir.split('/').zip(&self.prefix).all(|(name, plain)| name == *plain)
    }
}
