//! Looking up paths without leaving the root.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use parking_lot::RwLock;
use rustix::fs::{OFlags, Stat};

use super::versions::Versions;
use crate::FsPath;

/// With these, opening a FIFO or a terminal returns at once, and has no effect on us.
const WITHOUT_WAITING: OFlags = OFlags::NONBLOCK.union(OFlags::NOCTTY);

pub(super) enum Purpose {
    Status,
    Reading,
}

pub(super) struct Root {
    /// As it was given, made absolute.
    name: PathBuf,
    anchor: RwLock<Arc<Anchor>>,
    /// Canonical, as of the start.
    pub path: PathBuf,
    pub versions: Versions,
}

/// The directory that the root's name has led to.
struct Anchor {
    dir: Dir,
    /// Canonical.
    path: PathBuf,
    status: Stat,
}

impl Root {
    pub fn open(name: &Path) -> io::Result<Self> {
        let anchor = Arc::new(Anchor::open(name)?);
        let (name, path) = (std::path::absolute(name)?.components().collect(), anchor.path.clone());
        Ok(Self { name, path, anchor: anchor.into(), versions: Versions::new()? })
    }

    /// A rebuild or a new clone may have put another directory in the root's place.
    fn anchor(&self) -> io::Result<Arc<Anchor>> {
        let (now, known) = (rustix::fs::stat(&self.name)?, self.anchor.read().clone());
        if (now.st_dev, now.st_ino) == (known.status.st_dev, known.status.st_ino) {
            return Ok(known);
        }
        let anchor = Arc::new(Anchor::open(&self.name)?);
        *self.anchor.write() = anchor.clone();
        Ok(anchor)
    }

    /// Opens a path in one system call, if no link is on its way from `/`, as then it is under
    /// whatever is the root now. `None` leaves it to [`beneath`](Self::beneath).
    #[cfg(target_os = "linux")]
    pub fn open_directly(&self, path: &FsPath, purpose: Purpose) -> Option<io::Result<File>> {
        use rustix::fs::{CWD, Mode, ResolveFlags, openat2};
        use rustix::io::Errno;

        let root = self.name.as_os_str();
        if root != self.path.as_os_str() {
            return None;
        }
        let whole = [root.as_encoded_bytes(), path.as_str().as_bytes()].concat();
        let flags = match purpose {
            Purpose::Status => OFlags::PATH,
            Purpose::Reading => WITHOUT_WAITING,
        };
        match openat2(CWD, whole, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
        {
            Ok(file) => Some(Ok(file.into())),
            Err(Errno::NOENT) => Some(Err(Errno::NOENT.into())),
            Err(_) => None,
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn open_directly(&self, _: &FsPath, _: Purpose) -> Option<io::Result<File>> {
        None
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
        let anchor = self.anchor()?;
        let attempt = |path: &Path| {
            look_up(&anchor.dir, if path.as_os_str().is_empty() { Path::new(".") } else { path })
        };
        match attempt(path.as_ref()) {
            Err(refusal) if refusal.kind() == io::ErrorKind::PermissionDenied => {
                attempt(&anchor.real_name(path.as_ref()).ok_or(refusal)?)
            }
            outcome => outcome,
        }
    }
}

impl Anchor {
    fn open(name: &Path) -> io::Result<Self> {
        let path = name.canonicalize()?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        Ok(Self { status: rustix::fs::fstat(&dir)?, dir, path })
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

pub(super) fn without_waiting() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(WITHOUT_WAITING.bits().cast_signed());
    options
}
