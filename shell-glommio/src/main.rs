//! `ragfs-glommio`: the server on glommio, with a thread on each core.

#[cfg(target_os = "linux")]
mod readiness;
#[cfg(target_os = "linux")]
mod shell;
#[cfg(target_os = "linux")]
mod stream;
#[cfg(target_os = "linux")]
mod watchdog;

use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    ragfs_service::main::<shell::Glommio>()
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("ragfs-glommio: glommio runs on Linux only; run `ragfs` instead");
    ExitCode::FAILURE
}
