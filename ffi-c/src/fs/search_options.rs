//! What a listing or search may be asked for.

use ::ragfs_fs::{GlobOptions, GrepOptions, ListOptions, SortBy, SortOrder, TreeOptions};

use super::utf8;
use crate::Text;
use crate::pointers::{array, struct_size};
use crate::result::{Failure, Result};

/// tree and glob: also show the files whose names start with a dot.
pub const RAGFS_SEARCH_SHOW_HIDDEN: u64 = 1;
/// tree: leave out files.
pub const RAGFS_SEARCH_DIRECTORIES_ONLY: u64 = 2;
/// ls and tree: sort by the time of the last change, rather than by name.
pub const RAGFS_SEARCH_SORT_BY_MTIME: u64 = 4;
/// ls and tree: reverse the order. Directories still come first.
pub const RAGFS_SEARCH_DESCENDING: u64 = 8;
/// grep: ignore case.
pub const RAGFS_SEARCH_IGNORE_CASE: u64 = 16;
/// grep: leave out subdirectories.
pub const RAGFS_SEARCH_NOT_RECURSIVE: u64 = 32;

/// For ls, tree, glob and grep, each of which ignores what isn't for it. Zero is the default of
/// every field but the first, and a null pointer to the struct is all of the defaults.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ragfs_search_options<'a> {
    /// Set this to `sizeof(ragfs_search_options)`.
    pub struct_size: usize,
    /// Any of the `RAGFS_SEARCH_` flags.
    pub flags: u64,
    /// The most entries or matches.
    pub limit: usize,
    /// ls and tree: how many entries to skip.
    pub offset: usize,
    /// tree, glob and grep: the deepest level, where children are at 1.
    pub level_limit: usize,
    /// glob: the `next_token` of the page before.
    pub continuation_token: Text<'a>,
    /// grep: a file or subtree to leave out, by its path from the root.
    pub exclude_path: Text<'a>,
    /// grep: how many lines to give before each match, up to 1,000.
    pub before_context: usize,
    /// grep: the same after it.
    pub after_context: usize,
}

impl Default for ragfs_search_options<'_> {
    fn default() -> Self {
        Self {
            struct_size: size_of::<Self>(),
            flags: 0,
            limit: 0,
            offset: 0,
            level_limit: 0,
            continuation_token: Text::NULL,
            exclude_path: Text::NULL,
            before_context: 0,
            after_context: 0,
        }
    }
}

impl ragfs_search_options<'_> {
    /// # Safety
    /// `options` is null, or has as many bytes as its first field says.
    pub(super) unsafe fn read(options: *const Self) -> Result<Self> {
        if options.is_null() {
            return Ok(Self::default());
        }
        // SAFETY: the caller vouches for the size, which `struct_size` finds to be at least ours.
        let (known, later) = unsafe {
            let later_len = struct_size(options, "options")? - size_of::<Self>();
            (options.read(), array(options.add(1).cast::<u8>(), later_len, "options")?)
        };
        if known.flags >= 2 * RAGFS_SEARCH_NOT_RECURSIVE || later.iter().any(|&byte| byte != 0) {
            return Err(Failure::invalid("options has a flag or field that this release lacks"));
        }
        Ok(known)
    }

    pub(super) fn for_ls(&self) -> ListOptions {
        let is_by_mtime = self.has(RAGFS_SEARCH_SORT_BY_MTIME);
        let is_descending = self.has(RAGFS_SEARCH_DESCENDING);
        ListOptions {
            offset: self.offset,
            limit: unless_zero(self.limit),
            sort_by: if is_by_mtime { SortBy::Mtime } else { SortBy::Name },
            sort_order: if is_descending { SortOrder::Desc } else { SortOrder::Asc },
        }
    }

    pub(super) fn for_tree(&self) -> TreeOptions {
        let ListOptions { offset, limit, sort_by, sort_order } = self.for_ls();
        TreeOptions {
            show_hidden: self.has(RAGFS_SEARCH_SHOW_HIDDEN),
            node_limit: limit,
            level_limit: unless_zero(self.level_limit),
            offset,
            sort_by,
            sort_order,
            directories_only: self.has(RAGFS_SEARCH_DIRECTORIES_ONLY),
        }
    }

    pub(super) fn for_glob(&self) -> Result<GlobOptions> {
        Ok(GlobOptions {
            show_hidden: self.has(RAGFS_SEARCH_SHOW_HIDDEN),
            page_size: unless_zero(self.limit),
            level_limit: unless_zero(self.level_limit),
            continuation_token: unless_null(self.continuation_token, "continuation_token")?,
        })
    }

    pub(super) fn for_grep(&self) -> Result<GrepOptions> {
        Ok(GrepOptions {
            recursive: !self.has(RAGFS_SEARCH_NOT_RECURSIVE),
            case_insensitive: self.has(RAGFS_SEARCH_IGNORE_CASE),
            node_limit: unless_zero(self.limit),
            exclude_path: unless_null(self.exclude_path, "exclude_path")?,
            level_limit: unless_zero(self.level_limit),
            before_context: self.before_context,
            after_context: self.after_context,
        })
    }

    fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }
}

fn unless_zero(limit: usize) -> Option<usize> {
    (limit > 0).then_some(limit)
}

fn unless_null(text: Text, name: &str) -> Result<Option<String>> {
    text.bytes().map(|_| utf8(text, name).map(String::from)).transpose()
}
