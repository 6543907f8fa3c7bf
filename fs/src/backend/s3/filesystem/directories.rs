//! Markers, and changes to whole directories.
//!
//! Markers are made from the top down and deleted from the bottom up, for the servers whose
//! directories are real.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::S3Fs;
use super::lookup::Parent;
use crate::backend::s3::DirectoryMarkerMode;
use crate::backend::s3::bucket::{Condition, Failure, Object, Outcome, check_addressable, run_all};
use crate::backend::s3::keys::MAX_KEY_LEN;
use crate::{ErrorKind, FsPath};

impl S3Fs {
    /// A marker's content, if there are markers.
    pub(super) fn marker(&self) -> Option<Bytes> {
        match self.markers {
            DirectoryMarkerMode::None => None,
            DirectoryMarkerMode::Empty => Some(Bytes::new()),
            DirectoryMarkerMode::Nonempty => Some(Bytes::from_static(b"\n")),
        }
    }

    /// Sees to it that a directory doesn't vanish with its last entry.
    pub(super) async fn keep(&self, parent: Parent) -> Outcome<()> {
        match (parent, self.marker()) {
            (Parent::Implied(key), Some(marker)) => {
                self.bucket.put(&key, marker, Condition::None).await
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn remove_dir(&self, path: &FsPath) -> Outcome<()> {
        let dir = self.keys.dir(path);
        let objects = self.bucket.descendants(&dir).await?;
        self.delete_tree(&dir, &objects).await.map_err(Failure::in_doubt)
    }

    /// Deletes nothing until all is copied, and then only what was copied.
    pub(super) async fn move_dir(&self, from: &FsPath, to: &FsPath) -> Outcome<()> {
        let (from, to) = (self.keys.dir(from), self.keys.dir(to));
        let objects = self.bucket.descendants(&from).await?;
        let targets: Vec<_> = objects.iter().map(|it| to.clone() + &it.key[from.len()..]).collect();
        for target in &targets {
            check_addressable(target)?;
            if target.len() > MAX_KEY_LEN {
                let cause = "an S3 key under it would be over 1024 bytes";
                return Err(Failure::Other(ErrorKind::InvalidPath, cause.into()));
            }
        }
        self.copy_tree(&objects, &targets).await.map_err(Failure::in_doubt)?;
        self.delete_tree(&from, &objects).await.map_err(Failure::in_doubt)
    }

    async fn copy_tree(&self, objects: &[Object], targets: &[String]) -> Outcome<()> {
        let marker = self.marker().unwrap_or_default();
        for level in by_depth(targets.iter().map(String::as_str).filter(|key| is_marker(key))) {
            let puts =
                level.iter().map(|key| self.bucket.put(key, marker.clone(), Condition::None));
            run_all(puts.collect::<Vec<_>>()).await?;
        }
        let files = objects.iter().zip(targets).filter(|(_, key)| !is_marker(key));
        run_all(files.map(|(from, to)| self.bucket.copy(from, to)).collect::<Vec<_>>()).await
    }

    async fn delete_tree(&self, dir: &str, objects: &[Object]) -> Outcome<()> {
        let keys: Vec<_> = objects.iter().map(|object| object.key.as_str()).collect();
        let files: Vec<_> = keys.iter().copied().filter(|key| !is_marker(key)).collect();
        self.bucket.delete_all(&files).await?;
        // With those that have no marker, which SeaweedFS would go on listing.
        let dirs = keys.iter().flat_map(|key| key.match_indices('/').map(|(at, _)| &key[..=at]));
        for level in by_depth(dirs.filter(|key| key.starts_with(dir))).iter().rev() {
            self.bucket.delete_all(level).await?;
        }
        Ok(())
    }
}

fn is_marker(key: &str) -> bool {
    key.ends_with('/')
}

/// Each key once, in groups of one depth, the shallowest first.
fn by_depth<'a>(keys: impl Iterator<Item = &'a str>) -> Vec<Vec<&'a str>> {
    let mut levels = BTreeMap::<usize, BTreeSet<&str>>::new();
    for key in keys {
        levels.entry(key.matches('/').count()).or_default().insert(key);
    }
    levels.into_values().map(Vec::from_iter).collect()
}
