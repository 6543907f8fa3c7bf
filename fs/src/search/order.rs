//! The orders of a directory's entries.

use std::cmp::Ordering;

use super::{SortBy, SortOrder};
use crate::DirEntry;

#[derive(Clone, Copy)]
pub(crate) enum Order {
    /// Directories first, then as asked.
    Ls(SortBy, SortOrder),
    /// By the bytes of the name alone.
    Bytes,
}

impl Order {
    pub const LS: Self = Self::Ls(SortBy::Name, SortOrder::Asc);

    pub fn sort(self, entries: &mut [DirEntry]) {
        let Self::Ls(by, direction) = self else {
            return entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        };
        entries.sort_unstable_by(|a, b| {
            b.metadata.is_dir.cmp(&a.metadata.is_dir).then_with(|| {
                let (a, b) = if direction == SortOrder::Asc { (a, b) } else { (b, a) };
                let by_time = match by {
                    SortBy::Name => Ordering::Equal,
                    SortBy::Mtime => a.metadata.modified.cmp(&b.metadata.modified),
                };
                by_time
                    .then_with(|| ignoring_case(&a.name, &b.name).then_with(|| a.name.cmp(&b.name)))
            })
        });
    }
}

fn ignoring_case(a: &str, b: &str) -> Ordering {
    // Most names differ within ASCII, which needs no table.
    let is_same = |(a, b): &(u8, u8)| a.is_ascii() && a.eq_ignore_ascii_case(b);
    let same = a.bytes().zip(b.bytes()).take_while(is_same).count();
    match (a.as_bytes().get(same), b.as_bytes().get(same)) {
        (Some(a), Some(b)) if (a | b).is_ascii() => {
            a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())
        }
        _ => {
            let [a, b] = [a, b].map(|name| name[same..].chars().flat_map(char::to_lowercase));
            a.cmp(b)
        }
    }
}
