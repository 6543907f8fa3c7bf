//! What listings and searches find, as arrays of structs.

use std::any::Any;
use std::ffi::c_char;
use std::ptr;

use ::ragfs_fs::{ContextLine, Entries, Matches};

use super::ragfs_metadata;

/// A file or directory.
#[repr(C)]
pub struct ragfs_entry {
    /// From the root.
    pub path: *const c_char,
    /// From the directory that was asked for. For ls, that is its name.
    pub rel_path: *const c_char,
    /// What its listing says of it.
    pub metadata: ragfs_metadata,
    /// Whether it is a symbolic link to what `metadata` describes.
    pub is_link: bool,
}

/// Files and directories, in order. All that it points to lasts until `ragfs_entries_free`.
#[repr(C)]
pub struct ragfs_entries {
    /// The entries.
    pub items: *const ragfs_entry,
    /// How many there are.
    pub count: usize,
    /// Whether a limit cut something off.
    pub truncated: bool,
    /// Asks glob for its next page. It is null if there is none.
    pub next_token: *const c_char,
}

/// A line of a file.
#[repr(C)]
pub struct ragfs_line {
    /// Its number, from 1.
    pub number: u64,
    /// Its text, without its ending. What isn't UTF-8 shows as U+FFFD.
    pub text: *const c_char,
}

/// A line that matches.
#[repr(C)]
pub struct ragfs_match {
    /// The file, from the root.
    pub path: *const c_char,
    /// The file, from the path that was asked for. "." if it is that path.
    pub rel_path: *const c_char,
    /// The line.
    pub line: ragfs_line,
    /// The lines before it, whether they match or not.
    pub before: *const ragfs_line,
    /// How many there are.
    pub before_count: usize,
    /// The lines after it.
    pub after: *const ragfs_line,
    /// How many there are.
    pub after_count: usize,
}

/// Matching lines, in order. All that it points to lasts until `ragfs_matches_free`.
#[repr(C)]
pub struct ragfs_matches {
    /// One for each line.
    pub items: *const ragfs_match,
    /// How many there are.
    pub count: usize,
    /// Whether a limit cut something off.
    pub truncated: bool,
}

/// Frees the result of ls, tree or glob.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_entries_free(entries: *mut ragfs_entries) {
    // SAFETY: the caller gives back what `ragfs_entries::new` made.
    unsafe { Owned::free(entries) }
}

/// Frees the result of grep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_matches_free(matches: *mut ragfs_matches) {
    // SAFETY: the caller gives back what `ragfs_matches::new` made.
    unsafe { Owned::free(matches) }
}

impl ragfs_entries {
    pub(super) fn new(Entries { entries, truncated, next_token }: Entries) -> *mut Self {
        let (mut arena, count) = (Arena::default(), entries.len());
        let items = Vec::from_iter(entries.iter().map(|entry| ragfs_entry {
            path: arena.text(entry.path.as_str()),
            rel_path: arena.text(&entry.rel_path),
            metadata: entry.metadata.into(),
            is_link: entry.is_link,
        }));
        let next_token = next_token.map_or(ptr::null(), |token| arena.text(&token));
        Owned::give(Self { items: arena.array(items), count, truncated, next_token }, arena)
    }
}

impl ragfs_matches {
    pub(super) fn new(Matches { matches, truncated }: Matches) -> *mut Self {
        let (mut arena, count) = (Arena::default(), matches.len());
        let items = Vec::from_iter(matches.iter().map(|found| ragfs_match {
            path: arena.text(found.path.as_str()),
            rel_path: arena.text(&found.file),
            line: ragfs_line { number: found.line, text: arena.text(&found.content) },
            before: arena.lines(&found.before_context),
            before_count: found.before_context.len(),
            after: arena.lines(&found.after_context),
            after_count: found.after_context.len(),
        }));
        Owned::give(Self { items: arena.array(items), count, truncated }, arena)
    }
}

/// Keeps what a list points to. A vector's items stay where they are when it moves.
#[derive(Default)]
struct Arena {
    texts: Vec<Vec<u8>>,
    arrays: Vec<Box<dyn Any>>,
}

impl Arena {
    fn text(&mut self, text: &str) -> *const c_char {
        self.texts.push_mut([text.as_bytes(), b"\0"].concat()).as_ptr().cast()
    }

    fn array<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let start = items.as_ptr();
        if !items.is_empty() {
            self.arrays.push(Box::new(items));
        }
        start
    }

    fn lines(&mut self, lines: &[ContextLine]) -> *const ragfs_line {
        let convert =
            |line: &ContextLine| ragfs_line { number: line.line, text: self.text(&line.content) };
        let lines = lines.iter().map(convert).collect();
        self.array(lines)
    }
}

/// C sees only the first field, which has the address of the whole.
#[repr(C)]
struct Owned<T>(T, Arena);

impl<T> Owned<T> {
    fn give(list: T, arena: Arena) -> *mut T {
        Box::into_raw(Box::new(Self(list, arena))).cast()
    }

    /// # Safety
    /// `list` is null, or is from [`give`](Self::give) and isn't used again.
    unsafe fn free(list: *mut T) {
        if !list.is_null() {
            // SAFETY: the caller vouches for it.
            drop(unsafe { Box::from_raw(list.cast::<Self>()) });
        }
    }
}
