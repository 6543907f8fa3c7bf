//! What was done to the stored directories. Changing it means writing them again.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ragfs_core::{FORMAT_VERSION, Key};
use ragfs_host::Options;

/// It is read throughout, so it is copied forward on every lap of its log.
pub const HOT: &str = "hot";
pub const BRIEF: Duration = Duration::from_millis(1);
pub const AGES: Duration = Duration::from_hours(1_000 * 365 * 24);

pub struct Change {
    pub name: String,
    pub space: u64,
    /// `None` is a delete.
    pub value: Option<String>,
    pub ttl: Option<Duration>,
}

impl Change {
    pub fn key(&self) -> Key<'_> {
        Key { bytes: self.name.as_bytes(), space: self.space }
    }
}

pub fn archive(ending: &str) -> PathBuf {
    let name = format!("tests/store/stored/v{FORMAT_VERSION}-{ending}.tar.gz");
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

pub fn options(dir: &Path) -> Options {
    let mut options = Options::new(dir);
    (options.disk_capacity, options.region_size, options.append_shards) = (3 << 20, 1 << 20, 2);
    (options.memory_capacity, options.l1_capacity) = (Some(8 << 20), Some(0));
    options
}

/// All of these reach the disk.
pub fn changes() -> Vec<Change> {
    let mut changes = vec![put(HOT, 1_000)];
    // Enough for both logs to wrap.
    changes.extend((0..300).map(|n| put(&format!("filler {}", n % 12), 20_000 + n)));
    changes
        .extend([0, 1, 480, 4_096, 80_000, 300_000].map(|len| put(&format!("{len} bytes"), len)));
    // Enough for a summary of marks alone.
    changes.extend((0..900).map(|n| match n % 3 {
        2 => delete(&format!("small {}", n % 100)),
        _ => put(&format!("small {}", n % 100), n % 50),
    }));
    let doomed = ["replaced", "deleted", "expired", "deleted last", "replaced last"];
    changes.extend(doomed.map(|name| put(name, 100)));
    changes.extend([
        put("", 10),
        put(&"k".repeat(4_096), 10),
        put("replaced", 200),
        delete("deleted"),
        Change { ttl: Some(BRIEF), ..put("expired", 200) },
        Change { ttl: Some(AGES), ..put("expiring", 200) },
        Change { space: Key::PRIVATE, ..put("replaced", 300) },
    ]);
    changes
}

/// These come just before the end, so that after a kill only the journal knows of them.
pub fn last_changes() -> Vec<Change> {
    vec![delete("deleted last"), put("replaced last", 200)]
}

fn put(name: &str, len: usize) -> Change {
    let value = format!("{len} of {name};").chars().cycle().take(len).collect();
    Change { value: Some(value), ..delete(name) }
}

fn delete(name: &str) -> Change {
    Change { name: name.into(), space: Key::PUBLIC, value: None, ttl: None }
}
