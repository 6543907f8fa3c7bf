//! Looking up paths without leaving the root.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::versions::Versions;

pub(super) struct Root {
    dir: Dir,
    /// Canonical.
    pub path: PathBuf,
    pub versions: Versions,
}

impl Root {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        Ok(Self { dir, path, versions: Versions::new()? })
    }

    /// Does `look_up` on a path under the root.
    ///
    /// cap-std refuses every absolute link, also one that points inside. Such a path gets a
    /// second try under its real name. That try is confined too, so a race gains nothing.
    pub fn beneath<T>(
        &self,
        path: impl AsRef<Path>,
        look_up: impl Fn(&Dir, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let attempt = |path: &Path| {
            look_up(&self.dir, if path.as_os_str().is_empty() { Path::new(".") } else { path })
        };
        match attempt(path.as_ref()) {
            Err(refusal) if refusal.kind() == io::ErrorKind::PermissionDenied => {
                attempt(&self.real_name(path.as_ref()).ok_or(refusal)?)
            }
            outcome => outcome,
        }
    }

    /// `path` with the links resolved in as much of it as exists, if that is under the root.
    fn real_name(&self, path: &Path) -> Option<PathBuf> {
        let path = self.path.join(path);
        let (known, real) = path.ancestors().find_map(|up| Some((up, up.canonicalize().ok()?)))?;
        let mut name = real.strip_prefix(&self.path).ok()?.to_owned();
        name.extend(path.strip_prefix(known).ok()?);
        Some(name)
    }
}

/// Options with which opening a FIFO or a terminal returns at once, and has no effect on us.
pub(super) fn without_waiting() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags((OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed());
    options
}
