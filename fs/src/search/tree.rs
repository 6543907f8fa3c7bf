//! `read_dir` and `tree`.

use super::order::Order;
use super::walk::{Node, Plan, Visit, Walk};
use super::{Entries, Entry, ListOptions, MAX_RESULT_BYTES, TreeOptions, too_many_results};
use crate::{DirEntry, FileSystem, FsPath, Result};

pub(super) async fn read_dir<F: FileSystem + ?Sized>(
    fs: &F,
    path: &FsPath,
    options: &ListOptions,
) -> Result<Entries> {
    let mut all = fs.list(path).await?.entries;
    Order::Ls(options.sort_by, options.sort_order).sort(&mut all);
    let mut rest = all.into_iter().skip(options.offset);
    let mut bytes = 0;
    let describe = |DirEntry { name, metadata, is_link }| {
        let entry = Entry { path: path.join(&name)?, rel_path: name, metadata, is_link };
        count(entry, &mut bytes, path, "page with limit and offset")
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
    let advice = "page with node_limit and offset, or narrow with level_limit or the path";
    let (entries, has_more) =
        page(&mut walk, path, options.offset, options.node_limit, advice).await?;
    Ok(Entries { entries, truncated: has_more || walk.was_cut().await?, next_token: None })
}

/// Up to `limit` entries after the first `offset`, and whether more follow.
pub(super) async fn page<F: FileSystem + ?Sized>(
    walk: &mut Walk<'_, F>,
    start: &FsPath,
    mut offset: usize,
    limit: Option<usize>,
    advice: &str,
) -> Result<(Vec<Entry>, bool)> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    while let Some(node) = walk.next().await? {
        if offset > 0 {
            offset -= 1;
        } else if Some(entries.len()) == limit {
            return Ok((entries, true));
        } else {
            entries.push(count(node.into_entry(start), &mut bytes, start, advice)?);
        }
    }
    Ok((entries, false))
}

/// Adds the entry to the `bytes` of a result, if there is room.
fn count(entry: Entry, bytes: &mut usize, start: &FsPath, advice: &str) -> Result<Entry> {
    *bytes += entry.bytes();
    if *bytes > MAX_RESULT_BYTES { Err(too_many_results(start, advice)) } else { Ok(entry) }
}
