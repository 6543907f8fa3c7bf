//! What a caller may ask for. Every default is recursive, and asks for all.

use serde::Deserialize;

/// What orders the directories of a listing, and then its files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SortBy {
    /// The name ignoring case, then its bytes.
    #[default]
    Name,
    /// The time of the last change, then the name.
    Mtime,
}

/// The direction of an order. Directories come first in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SortOrder {
    /// Lowest first.
    #[default]
    Asc,
    /// Highest first.
    Desc,
}

/// For [`Search::read_dir`](super::Search::read_dir).
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ListOptions {
    /// How many entries to skip.
    pub offset: usize,
    /// The most entries.
    pub limit: Option<usize>,
    /// What to sort by.
    pub sort_by: SortBy,
    /// In which direction.
    pub sort_order: SortOrder,
}

/// For [`Search::tree`](super::Search::tree).
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct TreeOptions {
    /// Whether to show files whose name starts with a dot. Such directories always show.
    pub show_hidden: bool,
    /// The most entries.
    pub node_limit: Option<usize>,
    /// The deepest level. Children are at level 1.
    pub level_limit: Option<usize>,
    /// How many entries to skip.
    pub offset: usize,
    /// What to sort each directory by.
    pub sort_by: SortBy,
    /// In which direction.
    pub sort_order: SortOrder,
    /// Whether to leave out files.
    pub directories_only: bool,
}

/// For [`Search::glob`](super::Search::glob).
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct GlobOptions {
    /// Whether to show files whose name starts with a dot. Such directories always show.
    pub show_hidden: bool,
    /// The most entries, at least 1.
    pub page_size: Option<usize>,
    /// The deepest level. Children are at level 1.
    pub level_limit: Option<usize>,
    /// The `next_token` of the page before.
    pub continuation_token: Option<String>,
}

/// For [`Search::grep`](super::Search::grep).
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct GrepOptions {
    /// Whether to search subdirectories.
    pub recursive: bool,
    /// Whether to ignore case.
    pub case_insensitive: bool,
    /// The most matches.
    pub node_limit: Option<usize>,
    /// A file or subtree to leave out, by its path from the root.
    pub exclude_path: Option<String>,
    /// The deepest level. Children are at level 1.
    pub level_limit: Option<usize>,
    /// How many lines to give before each match, up to [`MAX_CONTEXT`](super::MAX_CONTEXT).
    pub before_context: usize,
    /// The same after it.
    pub after_context: usize,
}

impl Default for GrepOptions {
    fn default() -> Self {
        Self {
            recursive: true,
            case_insensitive: false,
            node_limit: None,
            exclude_path: None,
            level_limit: None,
            before_context: 0,
            after_context: 0,
        }
    }
}
