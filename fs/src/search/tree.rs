//! `read_dir` and `tree`.

use super::order::Order;
use super::walk::{Node, Plan, Visit, Walk};
use super::{Entries, Entry, ListOptions, TreeOptions};
use crate::{DirEntry, FileSystem, FsPath, Result};

pub(super) async fn read_dir<F: FileSystem + ?Sized>(
    fs: &F,
    path: &FsPath,
    options: &ListOptions,
) -> Result<Entries> {
    let mut all = fs.list(path).await?.entries;
    Order::Ls(options.sort_by, options.sort_order).sort(&mut all);
    let mut rest = all.into_iter().skip(options.offset);
    let describe = |DirEntry { name, metadata, is_link }| {
        Ok(Entry { path: path.join(&name)?, rel_path: name, metadata, is_link })
    };
    let page = rest.by_ref().take(options.limit.unwrap_or(usize::MAX));
    let entries = page.map(describe).collect::<Result<_>>()?;
    Ok(Entries { entries, truncated: rest.next().is_some(), next_token: None })
}

pub(super) async fn tree<F: FileSystem + ?Sized>(
    fs: &F,
    path: &FsPath,
    options: &TreeOptions,
) -> Result<Entries> {
    let visit = |node: &Node| Visit {
        show: node.metadata.is_dir
            || !options.directories_only && (options.show_hidden || !node.is_hidden()),
        enter: true,
    };
    let plan = Plan {
        order: Order::Ls(options.sort_by, options.sort_order),
        level_limit: options.level_limit,
        wanted: options.node_limit.map(|limit| limit.saturating_add(options.offset)),
        visit: &visit,
    };
    let mut walk = Walk::under(fs, path, plan).await?;
    let (entries, has_more) = page(&mut walk, path, options.offset, options.node_limit).await?;
    Ok(Entries { entries, truncated: has_more || walk.was_cut().await?, next_token: None })
}

/// Up to `limit` entries after the first `offset`, and whether more follow.
pub(super) async fn page<F: FileSystem + ?Sized>(
    walk: &mut Walk<'_, F>,
    start: &FsPath,
    mut offset: usize,
    limit: Option<usize>,
) -> Result<(Vec<Entry>, bool)> {
    let mut entries = Vec::new();
    while let Some(node) = walk.next().await? {
        if offset > 0 {
            offset -= 1;
        } else if Some(entries.len()) == limit {
            return Ok((entries, true));
        } else {
            entries.push(node.into_entry(start));
        }
    }
    Ok((entries, false))
}
