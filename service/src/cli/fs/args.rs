//! What `ragfs fs` takes.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Args)]
pub(crate) struct FsArgs {
    /// The server's file port, such as http://127.0.0.1:7650. With none: RAGFS_URL, or else the
    /// config's address.
    #[arg(long, global = true)]
    pub(super) url: Option<String>,
    /// The server's TOML file, for its address and token. With none, ~/.ragfs/config.toml.
    #[arg(short, long, global = true, value_name = "FILE")]
    pub(super) config_file: Option<PathBuf>,
    /// Print JSON.
    #[arg(long, global = true)]
    pub(super) json: bool,
    #[command(subcommand)]
    pub(super) action: Action,
}

#[derive(Subcommand)]
pub(super) enum Action {
    /// Print files.
    Cat {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<String>,
    },
    /// Replace a file, and make its missing parents.
    Put {
        /// The file. After a final /, FILE's own name is added.
        path: String,
        /// The content. With none, or -, standard input.
        file: Option<PathBuf>,
    },
    /// List a directory, or show a file.
    Ls(Ls),
    /// Describe a file or directory.
    Stat { path: String },
    /// Make a directory.
    Mkdir {
        path: String,
        /// Make its parents too, and accept one that exists.
        #[arg(short, long)]
        parents: bool,
    },
    /// Remove a file or an empty directory.
    Rm {
        path: String,
        /// Remove a directory with all that is in it.
        #[arg(short, short_alias = 'R', long)]
        recursive: bool,
    },
    /// Give a file or directory a new path.
    Mv { from: String, to: String },
    /// Show all that is under a directory.
    Tree {
        #[command(flatten)]
        scope: Scope,
        /// Show files whose name starts with a dot.
        #[arg(short, long)]
        all: bool,
        /// Leave out files.
        #[arg(short, long)]
        directories_only: bool,
    },
    /// Find paths by a pattern, such as '**/*.md'.
    Glob {
        pattern: String,
        #[command(flatten)]
        scope: Scope,
        /// Show files whose name starts with a dot.
        #[arg(short, long)]
        all: bool,
    },
    /// Find lines by a regular expression. Exits with 1 if there are none, and 2 on an error.
    Grep(Grep),
    /// Fetch a subtree into the cache.
    Warm {
        #[arg(default_value = "/")]
        path: String,
    },
}

#[derive(Args)]
pub(super) struct Ls {
    #[arg(default_value = "/")]
    pub path: String,
    /// Show each entry's mode, size and time.
    #[arg(short, long)]
    pub long: bool,
    /// Show names that start with a dot, as is the default.
    #[arg(short, long)]
    all: bool,
    /// Sort by time, newest first.
    #[arg(short, long)]
    pub time: bool,
    /// Reverse the order.
    #[arg(short, long)]
    pub reverse: bool,
    /// Skip this many entries.
    #[arg(long, value_name = "N")]
    pub offset: Option<usize>,
    /// Stop after this many entries.
    #[arg(short = 'm', long, value_name = "N")]
    pub limit: Option<usize>,
}

/// How far a search goes.
#[derive(Args)]
pub(super) struct Scope {
    #[arg(default_value = "/")]
    pub path: String,
    /// Stop after this many results.
    #[arg(short = 'm', long, value_name = "N")]
    pub limit: Option<usize>,
    /// Go at most this deep. Children are at level 1.
    #[arg(short = 'L', long, value_name = "N")]
    pub level: Option<usize>,
}

#[derive(Args)]
pub(super) struct Grep {
    pub pattern: String,
    #[command(flatten)]
    pub scope: Scope,
    /// Ignore case.
    #[arg(short, long)]
    pub ignore_case: bool,
    /// Show this many lines after each match.
    #[arg(short = 'A', long, value_name = "N")]
    pub after_context: Option<usize>,
    /// Show this many lines before each match.
    #[arg(short = 'B', long, value_name = "N")]
    pub before_context: Option<usize>,
    /// Show this many lines on both sides.
    #[arg(short = 'C', long, value_name = "N")]
    pub context: Option<usize>,
    /// Leave out this file or subtree, by its path from the root.
    #[arg(long, value_name = "PATH")]
    pub exclude: Option<String>,
    /// Search subdirectories, as is the default.
    #[arg(short, long)]
    recursive: bool,
    /// Show line numbers, as is the default.
    #[arg(short = 'n', long)]
    line_number: bool,
}
