//! The checks of this machine's memory, disk and kernel.

use std::path::Path;

use bytesize::ByteSize;
use ragfs_host::{OpenError, Options, SizeError, check};

use super::report::{Finding, Report};
use crate::Shell;

pub(super) fn store(
    report: &mut Report,
    whose: &str,
    options: &Options,
    explain: impl Fn(SizeError) -> String,
) {
    let sizes = check::sizes(options).map(|()| check::free_space(options)).map_err(explain);
    engine(report, whose, options.data_dir.as_deref(), sizes);
}

/// Reports what an engine needs, but for what an earlier failure makes pointless.
/// If its `sizes` work, they hold the check of its room.
pub(super) fn engine(
    report: &mut Report,
    whose: &str,
    dir: Option<&Path>,
    sizes: Result<Result<u64, OpenError>, String>,
) {
    let mut add = |check: &str, finding: Finding| {
        let is_ok = matches!(finding, Finding::Ok(_));
        report.add(&format!("{whose}{check}"), finding);
        is_ok
    };
    add(
        "sizes",
        match &sizes {
            Ok(_) => Finding::Ok("they fit together, and fit the machine".into()),
            Err(error) => Finding::failure(error, "bring that size within its bound"),
        },
    );
    let Some(dir) = dir else { return };
    if !add("data directory", directory(dir, "data_dir")) {
        return;
    }
    if let Ok(room) = sizes {
        add(
            "free space",
            match room {
                Ok(needed) => Finding::Ok(format!("there is room for {}", ByteSize(needed))),
                Err(error) => Finding::failure(error, "lower disk_capacity, or free some space"),
            },
        );
    }
    add(
        "direct I/O",
        match check::direct_io(dir) {
            Ok(()) => Finding::Ok("wrote and read a block".into()),
            Err(error) => Finding::warning(
                format!("{dir:?} has none ({error}), so the store goes through the page cache"),
                "put data_dir on a local ext4 or XFS disk",
            ),
        },
    );
}

/// `key` is the setting that names it.
pub(super) fn directory(dir: &Path, key: &str) -> Finding {
    match check::directory(dir) {
        Ok(()) if dir.exists() => Finding::Ok(format!("{dir:?} is writable")),
        Ok(()) => Finding::Ok(format!("{dir:?} can be made")),
        Err(error @ OpenError::NewerFormat { .. }) => {
            Finding::failure(error, format!("upgrade, or change {key}"))
        }
        Err(error) => Finding::failure(
            error,
            format!("make it a directory that this user can write to, or change {key}"),
        ),
    }
}

pub(super) fn io_uring<S: Shell>() -> Finding {
    const FIX: &str = "use Linux 5.8 or later, set the sysctl kernel.io_uring_disabled to 0, allow \
                       io_uring in the container's seccomp profile, and raise `ulimit -l`";
    #[cfg(target_os = "linux")]
    let ring = ragfs_host::device::Ring::new().map(drop);
    #[cfg(not(target_os = "linux"))]
    let ring = Err::<(), _>("this is not Linux");
    match (S::check(), ring) {
        (Err(cause), _) => Finding::failure(cause, FIX),
        (_, Err(error)) => {
            Finding::warning(format!("not available ({error}), so reads use threads"), FIX)
        }
        _ => Finding::Ok("set up a ring".into()),
    }
}
