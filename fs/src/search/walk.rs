//! Visiting a subtree in order, with its directories listed ahead in batches.

use std::collections::HashMap;

use futures_lite::future::yield_now;

use super::order::Order;
use super::{Entry, unless_vanished};
use crate::{ErrorKind, FileSystem, FsPath, Listing, Metadata, Result};

/// The most directories that are listed together.
const MAX_LISTINGS: usize = 64;

/// An entry on the way.
pub(super) struct Node {
    pub path: FsPath,
    pub metadata: Metadata,
    pub is_link: bool,
    /// Children of the start are at 1.
    pub level: usize,
}

impl Node {
    pub fn is_hidden(&self) -> bool {
        !self.metadata.is_dir && self.path.name().starts_with('.')
    }

    pub fn into_entry(self, start: &FsPath) -> Entry {
        let rel_path = relative(&self.path, start).to_owned();
        Entry { path: self.path, rel_path, metadata: self.metadata, is_link: self.is_link }
    }
}

/// The way from `start` to `path`, which is `start` or under it.
pub(super) fn relative<'a>(path: &'a FsPath, start: &FsPath) -> &'a str {
    if path == start { "." } else { path.as_str()[start.as_str().len()..].trim_start_matches('/') }
}

/// What to do with a node.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub show: bool,
    /// Whether to go on below it, if it is a directory.
    pub enter: bool,
}

/// Where a walk goes.
pub(super) struct Plan<'a> {
    pub order: Order,
    pub level_limit: Option<usize>,
    /// How many results the caller wants at most.
    pub wanted: Option<usize>,
    pub visit: &'a (dyn Fn(&Node) -> Visit + Sync),
}

/// The size of each next batch. It starts small for a caller that wants little, and doubles.
pub(super) struct Ramp {
    next: usize,
    max: usize,
}

impl Ramp {
    pub fn new(wanted: Option<usize>, max: usize) -> Self {
        Self { next: wanted.unwrap_or(max).saturating_add(1), max }
    }

    pub fn step(&mut self) -> usize {
        let size = self.next.min(self.max);
        self.next = size * 2;
        size
    }
}

type Steps = Vec<(Node, Visit)>;

pub(super) struct Walk<'a, F: ?Sized> {
    pub fs: &'a F,
    plan: Plan<'a>,
    /// The nodes to come, the next one last.
    ahead: Steps,
    /// The directory whose entries come before those.
    entering: Option<FsPath>,
    /// Known directories that are yet to be listed, with their levels, the next one last.
    unlisted: Vec<(FsPath, usize)>,
    /// Listings that wait for their turn. So does an error, as a limit may end the walk before it.
    listed: HashMap<FsPath, Result<Steps>>,
    /// The directories that only the level limit keeps us out of.
    beyond: Vec<(FsPath, usize)>,
    ramp: Ramp,
    /// How many directories have been entered.
    pub directories: u64,
}

impl<'a, F: FileSystem + ?Sized> Walk<'a, F> {
    /// Over what is under the directory `start`.
    pub async fn under(fs: &'a F, start: &FsPath, plan: Plan<'a>) -> Result<Self> {
        let mut walk = Self::empty(fs, plan);
        walk.begin(start).await?;
        Ok(walk)
    }

    /// The same, or over `start` alone if it is a file.
    pub async fn from(fs: &'a F, start: &FsPath, plan: Plan<'a>) -> Result<Self> {
        let mut walk = Self::empty(fs, plan);
        match walk.begin(start).await {
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                let metadata = fs.stat(start).await?;
                let node = Node { path: start.clone(), metadata, is_link: false, level: 0 };
                let visit = Visit { enter: false, ..(walk.plan.visit)(&node) };
                walk.ahead.push((node, visit));
            }
            outcome => outcome?,
        }
        Ok(walk)
    }

    fn empty(fs: &'a F, plan: Plan<'a>) -> Self {
        Self {
            fs,
            ramp: Ramp::new(plan.wanted, MAX_LISTINGS),
            plan,
            ahead: Vec::new(),
            entering: None,
            unlisted: Vec::new(),
            listed: HashMap::new(),
            beyond: Vec::new(),
            directories: 0,
        }
    }

    async fn begin(&mut self, start: &FsPath) -> Result<()> {
        let listing = self.fs.list(start).await?;
        if self.plan.level_limit == Some(0) {
            self.beyond.push((start.clone(), 0));
        } else {
            let steps = self.steps(start, 0, listing)?;
            self.ahead = self.schedule(steps);
        }
        self.directories = 1;
        Ok(())
    }

    pub async fn next(&mut self) -> Result<Option<Node>> {
        loop {
            if let Some(dir) = self.entering.take() {
                if !self.listed.contains_key(&dir) {
                    self.list_ahead().await;
                }
                if let Some(steps) =
                    unless_vanished(self.listed.remove(&dir).transpose())?.flatten()
                {
                    self.directories += 1;
                    self.ahead.extend(steps);
                }
            }
            let Some((node, visit)) = self.ahead.pop() else { return Ok(None) };
            if visit.enter {
                self.entering = Some(node.path.clone());
            }
            if visit.show {
                return Ok(Some(node));
            }
        }
    }

    /// Whether the level limit kept the finished walk from anything.
    pub async fn was_cut(&mut self) -> Result<bool> {
        let (mut rest, mut ramp) = (&self.beyond[..], Ramp::new(Some(0), MAX_LISTINGS));
        while !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(ramp.step().min(rest.len()));
            for steps in self.list(batch).await {
                match unless_vanished(steps) {
                    Ok(steps) if steps.as_ref().is_none_or(Vec::is_empty) => {}
                    // The caller didn't ask to read it, so that is no reason to fail.
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(true),
                    outcome => return outcome.map(|_| true),
                }
            }
        }
        Ok(false)
    }

    /// Lists the directories that come next, siblings or not.
    async fn list_ahead(&mut self) {
        let batch = self.unlisted.split_off(self.unlisted.len().saturating_sub(self.ramp.step()));
        let listings = self.list(&batch).await;
        for ((dir, _), steps) in batch.into_iter().zip(listings) {
            let steps = steps.map(|steps| self.schedule(steps));
            self.listed.insert(dir, steps);
        }
    }

    async fn list(&self, dirs: &[(FsPath, usize)]) -> Vec<Result<Steps>> {
        // A warm cache never makes us wait, and other tasks need their turn.
        yield_now().await;
        let paths: Vec<_> = dirs.iter().map(|(dir, _)| dir.clone()).collect();
        let listings = self.fs.list_many(&paths).await.into_iter().zip(dirs);
        listings.map(|(listing, (dir, level))| self.steps(dir, *level, listing?)).collect()
    }

    /// The entries of `dir` that matter to the plan, the first one last.
    fn steps(&self, dir: &FsPath, level: usize, mut listing: Listing) -> Result<Steps> {
        self.plan.order.sort(&mut listing.entries);
        let mut steps = Vec::with_capacity(listing.entries.len());
        for entry in listing.entries.iter().rev() {
            let (metadata, is_link) = (entry.metadata, entry.is_link);
            let node = Node { path: dir.join(&entry.name)?, metadata, is_link, level: level + 1 };
            let mut visit = (self.plan.visit)(&node);
            visit.enter &= metadata.is_dir && !is_link;
            if visit.show || visit.enter {
                steps.push((node, visit));
            }
        }
        Ok(steps)
    }

    /// Notes the directories among `steps`, to be listed or as beyond the level limit.
    fn schedule(&mut self, mut steps: Steps) -> Steps {
        for (node, visit) in steps.iter_mut().filter(|(_, visit)| visit.enter) {
            visit.enter = self.plan.level_limit.is_none_or(|limit| node.level < limit);
            let dirs = if visit.enter { &mut self.unlisted } else { &mut self.beyond };
            dirs.push((node.path.clone(), node.level));
        }
        steps
    }
}
