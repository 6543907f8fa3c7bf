//! Files that have no name until they are whole, so that a crash leaves nothing. This blocks.

use std::io;
use std::os::fd::AsRawFd;

use cap_std::fs::{Dir, File};
use rustix::fs::{AtFlags, CWD, linkat};

/// A new file for `dir`. `None` if the system can't make one, or couldn't name it later.
#[cfg(target_os = "linux")]
pub(super) fn create(dir: &Dir, mode: u32) -> Option<File> {
    use rustix::fs::{Mode, OFlags, openat, stat};
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(openat(dir, ".", flags, Mode::from_raw_mode(mode)).ok()?);
    stat(in_proc(&file)).is_ok().then_some(file)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn create(_: &Dir, _: u32) -> Option<File> {
    None
}

pub(super) fn link(file: &File, dir: &Dir, name: &str) -> io::Result<()> {
    Ok(linkat(CWD, in_proc(file), dir, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// To link the descriptor itself takes a privilege.
fn in_proc(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
