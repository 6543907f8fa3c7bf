//! Who this node is and what it knows, kept in `node.json`. Percas's file is one with no `ownership`.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use ragfs_core::cluster::Stored;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const FILE: &str = "node.json";

/// One file holds both, so that a node never answers to its id having forgotten what it agreed to.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Identity {
    pub node_id: Uuid,
    pub cluster_id: String,
    /// Counts the node's starts, from 0.
    pub incarnation: u64,
    #[serde(default)]
    pub(super) ownership: Stored,
}

impl Identity {
    /// The identity for this start. One that is missing, damaged or another cluster's is drawn anew.
    pub fn advance(dir: &Path, cluster_id: &str) -> io::Result<Self> {
        let path = dir.join(FILE);
        let stored = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => Self::parse(&bytes?, cluster_id)
                .inspect_err(|why| tracing::warn!("taking a new node id, as {path:?} {why}"))
                .ok(),
        };
        let identity = Self {
            node_id: stored.as_ref().map_or_else(Uuid::now_v7, |stored| stored.node_id),
            cluster_id: cluster_id.into(),
            incarnation: stored.as_ref().map_or(0, |stored| stored.incarnation.saturating_add(1)),
            ownership: stored.map(|stored| stored.ownership).unwrap_or_default(),
        };
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        identity.save(dir)?;
        Ok(identity)
    }

    fn parse(bytes: &[u8], cluster_id: &str) -> Result<Self, String> {
        let stored: Self =
            serde_json::from_slice(bytes).map_err(|error| format!("is damaged: {error}"))?;
        if stored.cluster_id != cluster_id && stored.ownership.view.records().len() > 1 {
            return Err(format!("is of the cluster {:?}", stored.cluster_id));
        }
        Ok(stored)
    }

    /// The last version stays as the next draft, so that a full disk doesn't stop a start.
    pub(super) fn save(&self, dir: &Path) -> io::Result<()> {
        let (path, json) = (dir.join(FILE), serde_json::to_vec_pretty(self)?);
        let draft = path.with_extension("json.new");
        let write_draft = || {
            let mut file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .mode(0o600)
                .open(&draft)?;
            file.write_all(&json)?;
            file.set_len(json.len() as u64)?;
            file.sync_data()
        };
        write_draft()?;
        if exchange(&draft, &path).is_err() {
            fs::rename(&draft, &path)?;
            _ = write_draft();
        }
        File::open(dir)?.sync_all()
    }
}

#[cfg(target_os = "linux")]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(target_os = "linux"))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use ragfs_core::cluster::Ownership;

    use super::*;

    #[test]
    fn the_id_outlasts_a_restart_but_not_damage() {
        let dir = tempfile::tempdir().unwrap();
        let start = || Identity::advance(dir.path(), "c").unwrap();
        let (first, second) = (start(), start());
        assert_eq!((first.incarnation, second.incarnation), (0, 1));
        assert_eq!(first.node_id, second.node_id);
        fs::write(dir.path().join(FILE), "{\"node_id").unwrap();
        assert_ne!(start().node_id, first.node_id);
    }

    #[test]
    fn the_file_of_percas_keeps_its_id() {
        let dir = tempfile::tempdir().unwrap();
        let id = "01234567-89ab-7def-8123-456789abcdef";
        let file = format!(r#"{{"node_id": "{id}", "cluster_id": "old", "incarnation": 4}}"#);
        fs::write(dir.path().join(FILE), file).unwrap();
        let identity = Identity::advance(dir.path(), "c").unwrap();
        assert_eq!((identity.node_id.to_string().as_str(), identity.incarnation), (id, 5));
    }

    #[test]
    fn what_a_member_knows_is_kept_for_its_own_cluster_only() {
        let dir = tempfile::tempdir().unwrap();
        let mut identity = Identity::advance(dir.path(), "c").unwrap();
        let boot = |id| Ownership::boot(id, 0, Stored::default(), 0);
        let mut node = boot(identity.node_id.as_u128());
        node.found(0);
        node.on_ask(&boot(u128::MAX).ask(None, 0), 0);
        identity.ownership = node.stored().clone();
        identity.save(dir.path()).unwrap();
        assert_eq!(Identity::advance(dir.path(), "c").unwrap().ownership, identity.ownership);
        let moved = Identity::advance(dir.path(), "d").unwrap();
        assert!(moved.node_id != identity.node_id && moved.ownership == Stored::default());
    }
}
