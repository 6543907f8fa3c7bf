//! A backend's files at one moment, and what it answers then.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use ragfs_fs::ErrorKind::*;
use ragfs_fs::{Bytes, DirEntry, ErrorKind, FsPath, Listing, Metadata, Result, Validator};

/// Every file's time, so that equal content has equal metadata.
static STARTED: LazyLock<i64> = LazyLock::new(|| UNIX_EPOCH.elapsed().unwrap().as_secs() as i64);

/// A file that starts with this has no validator, like one that has only just changed.
pub(super) const UNVOUCHED: &str = "?";

#[derive(Clone)]
pub(super) struct Tree {
    /// A directory has no content.
    nodes: BTreeMap<FsPath, Option<Bytes>>,
    /// As on a local disk, a directory's validator names its set of entries.
    pub is_local: bool,
    /// Who made it so.
    pub author: usize,
}

impl Tree {
    pub fn new(is_local: bool) -> Self {
        Self { nodes: [(FsPath::root(), None)].into(), is_local, author: 0 }
    }

    pub fn node(&self, path: &FsPath) -> Result<&Option<Bytes>> {
        let mut files = self.nodes.iter().filter(|(_, content)| content.is_some());
        self.nodes.get(path).ok_or_else(|| {
            if files.any(|(file, _)| path.starts_with(file)) { NotADirectory } else { NotFound }
                .at(path)
        })
    }

    pub fn stat(&self, path: &FsPath) -> Result<Metadata> {
        let content = self.node(path)?.as_deref();
        let size = content.map_or(0, <[u8]>::len) as u64;
        let names = || String::from_iter(self.children(path).map(FsPath::as_str));
        let of_dir = || self.is_local.then(|| Validator::new(names().as_bytes()));
        let vouched =
            content.map(|it| (!it.starts_with(UNVOUCHED.as_bytes())).then(|| Validator::new(it)));
        let validator = vouched.unwrap_or_else(of_dir);
        Ok(Metadata { size, mode: 0o644, modified: *STARTED, is_dir: content.is_none(), validator })
    }

    pub fn read(&self, path: &FsPath) -> Result<Bytes> {
        self.node(path)?.clone().ok_or_else(|| IsADirectory.at(path))
    }

    pub fn list(&self, dir: &FsPath) -> Result<Listing> {
        require(self.node(dir)?.is_none(), NotADirectory, dir)?;
        let entry = |path: &FsPath| DirEntry {
            name: path.name().into(),
            metadata: self.stat(path).unwrap(),
            is_link: false,
        };
        Ok(Listing {
            entries: self.children(dir).map(entry).collect(),
            validator: self.stat(dir)?.validator,
        })
    }

    /// What is at a path whose directory exists.
    fn slot(&self, path: &FsPath) -> Result<Option<&Option<Bytes>>> {
        path.parent().map(|dir| self.list(&dir)).transpose()?;
        Ok(self.nodes.get(path))
    }

    pub fn make(&mut self, path: &FsPath, node: Option<Bytes>) -> Result<()> {
        require(self.slot(path)?.is_none(), AlreadyExists, path)?;
        self.nodes.insert(path.clone(), node);
        Ok(())
    }

    pub fn edit(&mut self, path: &FsPath, edit: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut content =
            if self.slot(path)?.is_some() { self.read(path)?.to_vec() } else { Vec::new() };
        edit(&mut content);
        self.nodes.insert(path.clone(), Some(content.into()));
        Ok(())
    }

    pub fn take(&mut self, top: &FsPath) -> Result<Vec<(FsPath, Option<Bytes>)>> {
        require(!top.is_root(), InvalidOperation, top)?;
        self.node(top)?;
        Ok(self.nodes.extract_if(.., |path, _| path.starts_with(top)).collect())
    }

    pub fn rename(&mut self, from: &FsPath, to: &FsPath) -> Result<()> {
        require(!from.is_root() && !to.is_root(), InvalidOperation, from)?;
        let is_dir = self.node(from)?.is_none();
        match self.slot(to)? {
            _ if from == to => return Ok(()),
            _ if to.starts_with(from) => return Err(InvalidOperation.at(to)),
            Some(None) if !is_dir => return Err(IsADirectory.at(to)),
            Some(None) => require(self.list(to)?.entries.is_empty(), DirectoryNotEmpty, to)?,
            Some(Some(_)) => require(!is_dir, NotADirectory, to)?,
            None => {}
        }
        for (path, node) in self.take(from)? {
            self.nodes.insert(to.join(&path.as_str()[from.as_str().len()..])?, node);
        }
        Ok(())
    }

    fn children(&self, dir: &FsPath) -> impl Iterator<Item = &FsPath> {
        self.nodes.keys().filter(|path| path.ancestors().next() == Some(dir.as_str()))
    }
}

pub(super) fn require(is_so: bool, otherwise: ErrorKind, path: &FsPath) -> Result<()> {
    if is_so { Ok(()) } else { Err(otherwise.at(path)) }
}
