//! Who this node is, kept across restarts in `node.json`, as Percas keeps it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

const FILE: &str = "node.json";
const VNODES: u32 = 64;

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Identity {
    pub node_id: Uuid,
    pub cluster_id: String,
    /// Counts the node's starts, from 0.
    pub incarnation: u64,
}

impl Identity {
    /// The identity for this start. One that is missing or damaged is drawn anew.
    pub fn advance(dir: &Path, cluster_id: &str) -> io::Result<Self> {
        let path = dir.join(FILE);
        let stored =
            File::open(&path).and_then(|file| Ok(serde_json::from_reader(BufReader::new(file))?));
        let (node_id, incarnation) = match stored {
            Ok(Self { node_id, incarnation, .. }) => (node_id, incarnation.saturating_add(1)),
            Err(error) => {
                if error.kind() != io::ErrorKind::NotFound {
                    tracing::warn!(
                        "taking a new node id, as {} is damaged: {error}",
                        path.display()
                    );
                }
                (Uuid::now_v7(), 0)
            }
        };
        let identity = Self { node_id, cluster_id: cluster_id.into(), incarnation };

        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        let draft = path.with_extension("json.new");
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(&identity)?)?;
        file.sync_data()?;
        fs::rename(draft, path)?;
        Ok(identity)
    }

    /// The node's places on Percas's hash ring.
    pub fn vnodes(&self) -> Vec<u32> {
        let vnode = |index: u32| {
            let bytes = [self.node_id.as_bytes(), &index.to_le_bytes()[..]].concat();
            murmur3::murmur3_32(&mut &bytes[..], 0).expect("a slice can be read")
        };
        (0..VNODES).map(vnode).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vnodes_are_those_of_percas() {
        let node_id = "01234567-89ab-7def-8123-456789abcdef".parse().unwrap();
        let vnodes = Identity { node_id, cluster_id: String::new(), incarnation: 0 }.vnodes();
        assert_eq!(vnodes[..3], [2808394191, 735560660, 2078393672]);
        assert_eq!(vnodes[63..], [3477222782]);
    }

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
}
