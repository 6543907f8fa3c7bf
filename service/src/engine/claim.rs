//! Who last used a data directory, so that the native store's values never outlast their truth.
//!
//! The store can't know of the writes that went to another engine, or to the peers of a node
//! whose identity is gone. A file beside it names that user, until the store has been cleared.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use futures_lite::future::block_on;
use ragfs_host::Store;

const FILE: &str = "ragfs.claim";
/// The user's name while the foyer engine serves.
pub(super) const FOYER: &str = "foyer";

/// Durably names `user` as the only one who may trust the store in `dir`.
///
/// Foyer's claim is never replaced, as the store is then out of date for everybody.
pub(crate) fn claim(dir: &Path, user: &str) -> io::Result<()> {
    let path = dir.join(FILE);
    if !claimant(&path)?.is_some_and(|name| name == user.as_bytes() || name == FOYER.as_bytes()) {
        // A torn name is nobody's, which errs on the side of clearing.
        File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&path)?
            .write_all(user.as_bytes())?;
    }
    // Even a name that was there may be from a process that died before it synced.
    File::open(path)?.sync_all()?;
    File::open(dir)?.sync_all()
}

/// Empties the store if someone other than `user` has claimed its directory.
pub(crate) fn clear_if_foreign(store: &Store, user: &str) -> io::Result<()> {
    let Some(path) = store.data_dir().map(|dir| dir.join(FILE)) else { return Ok(()) };
    if claimant(&path)?.is_none_or(|name| name == user.as_bytes()) {
        return Ok(());
    }
    // A finished clear outlasts a crash, and after a power loss the store starts cold.
    block_on(store.clear()).map_err(io::Error::other)?;
    tracing::info!("cleared the store, as another engine or node has used its directory");
    fs::remove_file(path)
}

fn claimant(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        name => name.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use ragfs_host::Options;

    use super::*;

    #[test]
    fn only_a_foreign_claim_clears_the_store_and_only_once() {
        let dir = tempfile::tempdir().unwrap();
        let mut options = Options::new(dir.path());
        (options.disk_capacity, options.region_size) = (8 << 20, 1 << 20);
        let store = Store::open(&options).unwrap();
        let survives = |claims: &[&str]| {
            store.blocking().put("key", "value", None).unwrap();
            claims.iter().for_each(|user| claim(dir.path(), user).unwrap());
            clear_if_foreign(&store, "me").unwrap();
            store.blocking().get("key").unwrap().is_some()
        };
        assert!(survives(&[]));
        assert!(survives(&["me"]));
        assert!(!survives(&["another"]));
        assert!(survives(&[]));
        assert!(!survives(&[FOYER, "me"]));
    }
}
