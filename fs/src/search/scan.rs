//! Searching one file, however its content is cut into pieces.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;

use futures_util::TryStreamExt;
use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr};

use super::line_regex::LineRegex;
use super::walk::relative;
use super::{ContextLine, GrepOptions, MAX_LINE_LEN, MAX_RESULT_BYTES, Match, too_many_results};
use crate::{Body, ErrorKind, FsPath, Result};

const BOM: &[u8] = "\u{feff}".as_bytes();
/// The most bytes that are searched at once.
const BLOCK: usize = 1 << 20;

pub(super) struct Scan<'a> {
    regex: &'a mut LineRegex,
    options: &'a GrepOptions,
    start: &'a FsPath,
    path: &'a FsPath,
    wanted: usize,
    matches: Vec<Match>,
    /// The memory that they take, with those of earlier files.
    bytes: usize,
    /// How many of the matches have all their context.
    complete: usize,
    /// The number of the last line passed.
    line: u64,
    /// The last lines passed, as context for the next match.
    recent: VecDeque<ContextLine>,
    /// A line whose end is yet to come.
    partial: Vec<u8>,
    has_overlong_line: bool,
}

impl<'a> Scan<'a> {
    /// For up to `wanted` matches in the file `path`, in a grep of `start` that holds `bytes`.
    pub fn new(
        regex: &'a mut LineRegex,
        options: &'a GrepOptions,
        start: &'a FsPath,
        path: &'a FsPath,
        wanted: usize,
        bytes: usize,
    ) -> Self {
        Self {
            regex,
            options,
            start,
            path,
            wanted,
            matches: Vec::new(),
            bytes,
            complete: 0,
            line: 0,
            recent: VecDeque::new(),
            partial: Vec::new(),
            has_overlong_line: false,
        }
    }

    /// The matches. A binary file has none, so even a scan that has enough reads to the end.
    pub async fn run(mut self, body: Body) -> Result<Vec<Match>> {
        if let Body::Whole(bytes) = &body
            && bytes.len() <= BLOCK
        {
            // Most files have neither byte, and one pass shows it.
            match memchr2(0, b'\r', bytes) {
                None => self.search(bytes, true),
                Some(at) if memchr(0, &bytes[at..]).is_some() => {}
                Some(_) => self.search(&without_crlf(bytes), true),
            }
            return self.finish();
        }
        let mut pieces = body.into_stream();
        while let Some(piece) = pieces.try_next().await? {
            if memchr(0, &piece).is_some() {
                return Ok(Vec::new());
            }
            piece.chunks(BLOCK).for_each(|block| self.feed(block));
        }
        if self.has_overlong_line {
            let cause = format_args!("it has a line of over {} MiB", MAX_LINE_LEN >> 20);
            return Err(ErrorKind::TooLarge.because(self.path, cause));
        }
        let last_line = mem::take(&mut self.partial);
        self.search(&last_line, true);
        self.finish()
    }

    fn finish(self) -> Result<Vec<Match>> {
        if self.bytes > MAX_RESULT_BYTES {
            let advice = "set node_limit, or narrow the pattern, the context or the path";
            return Err(too_many_results(self.start, advice));
        }
        Ok(self.matches)
    }

    /// Searches the lines that `block` completes, and keeps the rest for later.
    fn feed(&mut self, block: &[u8]) {
        if self.has_overlong_line || self.complete == self.wanted || self.bytes > MAX_RESULT_BYTES {
            return;
        }
        if self.partial.len() + memchr(b'\n', block).unwrap_or(block.len()) > MAX_LINE_LEN {
            self.has_overlong_line = true;
            return;
        }
        let (lines, rest) = block.split_at(memrchr(b'\n', block).map_or(0, |at| at + 1));
        let mut partial = mem::take(&mut self.partial);
        if !lines.is_empty() {
            partial.extend_from_slice(lines);
            self.search(&without_crlf(&partial), false);
            partial.clear();
        }
        partial.extend_from_slice(rest);
        self.partial = partial;
    }

    /// Searches whole lines. Only the file's last may lack its newline.
    fn search(&mut self, lines: &[u8], is_last: bool) {
        let lines = if self.line == 0 { lines.strip_prefix(BOM).unwrap_or(lines) } else { lines };
        if lines.is_empty() {
            return;
        }
        let (text, mut at) = (lines.strip_suffix(b"\n").unwrap_or(lines), 0);
        while at <= text.len()
            && self.matches.len() < self.wanted
            && self.bytes <= MAX_RESULT_BYTES
            && let Some(line) = self.regex.find_line(text, at)
        {
            if line.start > at {
                self.pass(&text[at..line.start - 1]);
            }
            at = line.end + 1;
            self.record(&text[line]);
        }
        if at <= text.len() && (!is_last || self.complete < self.matches.len()) {
            self.pass(&text[at..]);
        }
    }

    fn record(&mut self, line: &[u8]) {
        let before_context = self.recent.iter().cloned().collect();
        self.pass(line);
        let found = Match {
            file: relative(self.path, self.start).to_owned(),
            path: self.path.clone(),
            line: self.line,
            content: String::from_utf8_lossy(line).into_owned(),
            before_context,
            after_context: Vec::new(),
        };
        self.bytes += found.bytes();
        self.matches.push(found);
        self.complete += usize::from(self.options.after_context == 0);
    }

    /// Counts the lines of `text`, and takes from them what context is needed.
    fn pass(&mut self, text: &[u8]) {
        let GrepOptions { before_context, after_context, .. } = *self.options;
        let first = self.line + 1;
        self.line = first + memchr_iter(b'\n', text).count() as u64;
        let lines = || text.split(|&byte| byte == b'\n');
        let context = |(content, line)| ContextLine {
            line,
            content: String::from_utf8_lossy(content).into_owned(),
        };

        for Match { after_context: after, .. } in &mut self.matches[self.complete..] {
            if self.bytes > MAX_RESULT_BYTES {
                return;
            }
            let more = lines().zip(first..).take(after_context - after.len()).map(context);
            after.extend(more.inspect(|line| self.bytes += line.bytes()));
            self.complete += usize::from(after.len() == after_context);
        }

        let last = lines().rev().zip((first..=self.line).rev()).take(before_context);
        self.recent.extend(last.map(context).collect::<Vec<_>>().into_iter().rev());
        self.recent.drain(..self.recent.len().saturating_sub(before_context));
        // A match with more than this before it is refused, whatever else it has there.
        let mut kept = 0;
        let last_needed = self.recent.iter().rposition(|line| {
            kept += line.bytes();
            kept > MAX_RESULT_BYTES
        });
        self.recent.drain(..last_needed.unwrap_or(0));
    }
}

fn without_crlf(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut clean, mut from) = (Vec::new(), 0);
    for at in memmem::find_iter(text, b"\r\n") {
        clean.extend_from_slice(&text[from..at]);
        from = at + 1;
    }
    if from == 0 {
        return text.into();
    }
    clean.extend_from_slice(&text[from..]);
    clean.into()
}
