//! What the commands take.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use uuid::Uuid;

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Print a key's value, byte for byte. Exits with 3 if it has none.
    Get(Entry),
    /// Set a key's value to standard input.
    Put {
        #[command(flatten)]
        entry: Entry,
        /// Let it expire after this many seconds.
        #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..))]
        ttl: Option<u64>,
    },
    /// Remove a key, if it is there.
    Delete(Entry),
    /// Show the cluster's members, with their share of the keys, hit ratio and usage.
    Status {
        #[command(flatten)]
        node: AnyNode,
        /// Print JSON.
        #[arg(long)]
        json: bool,
    },
    /// Remove a stopped node from its cluster for good.
    Remove {
        /// Its id, as `status` shows it.
        node_id: Uuid,
        #[command(flatten)]
        node: AnyNode,
    },
}

#[derive(Args)]
pub(crate) struct Entry {
    /// Any text, of up to 4,096 bytes.
    pub(super) key: String,
    /// Any node's data port, such as http://127.0.0.1:7654. With none: RAGFS_DATA_URL, or else
    /// the config's address.
    #[arg(long)]
    pub(super) url: Option<String>,
    /// A node's TOML file, for its address and token. With none, ~/.ragfs/config.toml.
    #[arg(short, long, value_name = "FILE")]
    pub(super) config_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct AnyNode {
    /// Any node's control port, such as http://127.0.0.1:7655. With none: RAGFS_CTRL_URL, or else
    /// the config's address.
    #[arg(long)]
    pub(super) url: Option<String>,
    /// A node's TOML file, for its address and token. With none, ~/.ragfs/config.toml.
    #[arg(short, long, value_name = "FILE")]
    pub(super) config_file: Option<PathBuf>,
}
