//! A regular expression that searches many lines at once, as if each were alone.

use std::ops::Range;

use memchr::{memchr, memrchr};
use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look,
    Repetition,
};

use super::{check_pattern_len, invalid};
use crate::Result;

pub(super) struct LineRegex {
    regex: Regex,
    cache: Box<Cache>,
}

impl LineRegex {
    pub fn new(pattern: &str, case_insensitive: bool) -> Result<Self> {
        check_pattern_len(pattern)?;
        let mut parser =
            ParserBuilder::new().utf8(false).case_insensitive(case_insensitive).build();
        let syntax = parser.parse(pattern).map_err(|error| match error {
            // Their own messages draw the pattern, on several lines.
            regex_syntax::Error::Parse(error) => invalid("pattern", error.kind()),
            regex_syntax::Error::Translate(error) => invalid("pattern", error.kind()),
            error => invalid("pattern", error),
        })?;
        let regex = Regex::builder()
            .configure(Regex::config().utf8_empty(false))
            .build_from_hir(&within_a_line(syntax))
            .map_err(|_| invalid("pattern", "it compiles to over 10 MiB"))?;
        Ok(Self { cache: Box::new(regex.create_cache()), regex })
    }

    /// The first line of `text` that matches, from the one that starts at `from`.
    pub fn find_line(&mut self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let input = Input::new(text).range(from..);
        let at = self.regex.search_half_with(&mut self.cache, &input)?.offset();
        let start = memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
        Some(start..memchr(b'\n', &text[at..]).map_or(text.len(), |len| at + len))
    }
}

/// Makes nothing match a newline, and every anchor that of a line.
/// The parser's limit on nesting bounds the recursion.
fn within_a_line(syntax: Hir) -> Hir {
    let each = |parts: Vec<Hir>| parts.into_iter().map(within_a_line).collect();
    match syntax.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => Hir::fail(),
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(mut class) => {
            match &mut class {
                Class::Unicode(class) => {
                    class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
                }
                Class::Bytes(class) => {
                    class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
                }
            }
            Hir::class(class)
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndLF),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Repetition(Repetition { min, max, greedy, sub }) => {
            Hir::repetition(Repetition { min, max, greedy, sub: Box::new(within_a_line(*sub)) })
        }
        HirKind::Capture(capture) => within_a_line(*capture.sub),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
    }
}
