//! `warm`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::TryStreamExt;

use super::files::Files;
use super::order::Order;
use super::walk::{Node, Plan, Visit, Walk};
use super::{Warmed, unless_vanished};
use crate::{FileSystem, FsPath, Result};

pub(super) async fn warm<F: FileSystem + ?Sized>(
    fs: &F,
    path: &FsPath,
    max_file_size: u64,
    mut progress: impl FnMut(&Warmed) + Send,
) -> Result<Warmed> {
    let skipped = AtomicU64::new(0);
    let visit = |node: &Node| {
        let is_too_large = node.metadata.size > max_file_size;
        skipped.fetch_add(is_too_large.into(), Relaxed);
        Visit { show: !node.metadata.is_dir && !is_too_large, enter: true }
    };
    let plan = Plan { order: Order::Bytes, level_limit: None, wanted: None, visit: &visit };
    let mut files = Files::new(Walk::from(fs, path, plan).await?, None);
    let mut warmed = Warmed::default();
    loop {
        let next = files.next().await?;
        (warmed.directories, warmed.skipped) = (files.walk.directories, skipped.load(Relaxed));
        let Some((_, file)) = next else { return Ok(warmed) };
        let read = file.body.into_stream().try_for_each(|_| std::future::ready(Ok(())));
        if unless_vanished(read.await)?.is_some() {
            warmed.files += 1;
            warmed.bytes += file.metadata.size;
            progress(&warmed);
        }
    }
}
