//! `grep`.

use super::files::Files;
use super::line_regex::LineRegex;
use super::order::Order;
use super::scan::Scan;
use super::walk::{Node, Plan, Visit, Walk};
use super::{GrepOptions, MAX_CONTEXT, Match, Matches, invalid, unless_vanished};
use crate::{FileSystem, FsPath, Result};

pub(super) async fn grep<F: FileSystem + ?Sized>(
    fs: &F,
    start: &FsPath,
    pattern: &str,
    options: &GrepOptions,
) -> Result<Matches> {
    let mut regex = LineRegex::new(pattern, options.case_insensitive)?;
    if options.before_context.max(options.after_context) > MAX_CONTEXT {
        return Err(invalid("context", format_args!("it is over {MAX_CONTEXT} lines")));
    }
    let excluded = options.exclude_path.as_deref().filter(|path| !path.is_empty());
    let excluded = excluded.map(FsPath::new).transpose()?;
    let visit = |node: &Node| {
        let is_included = excluded.as_ref().is_none_or(|excluded| !node.path.starts_with(excluded));
        Visit {
            show: is_included && !node.metadata.is_dir,
            enter: is_included && options.recursive,
        }
    };
    let (level_limit, wanted) = (options.level_limit, options.node_limit);
    let plan = Plan { order: Order::LS, level_limit, wanted, visit: &visit };
    let mut files = Files::new(Walk::from(fs, start, plan).await?, wanted);

    let (mut matches, limit) = (Vec::new(), wanted.unwrap_or(usize::MAX));
    let mut bytes = 0;
    while let Some((path, file)) = files.next().await? {
        // One more than fits tells whether the limit cuts anything off.
        let wanted = (limit - matches.len()).saturating_add(1);
        let scan = Scan::new(&mut regex, options, start, &path, wanted, bytes);
        let mut found = unless_vanished(scan.run(file.body).await)?.unwrap_or_default();
        bytes += found.iter().map(Match::bytes).sum::<usize>();
        matches.append(&mut found);
        if matches.len() > limit {
            matches.truncate(limit);
            return Ok(Matches { matches, truncated: true });
        }
    }
    Ok(Matches { matches, truncated: files.walk.was_cut().await? })
}
