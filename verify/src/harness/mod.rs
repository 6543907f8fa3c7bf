//! Real servers in temporary directories, and a client for them. What goes wrong panics.

mod binary;
mod client;
mod cluster;
mod command;
mod native;
mod process;
mod proxy;
mod python;
mod redis;
mod resp;
mod s3;
mod site;

use std::time::{Duration, Instant};

pub use self::binary::{Shell, artifacts, plug_in};
pub use self::client::{Client, Response};
pub use self::cluster::Cluster;
pub use self::command::{clean_output_of, outcome_of, output_of};
pub use self::native::NativeService;
pub use self::process::Process;
pub use self::proxy::{ProxiedRequest, Proxy, ProxyFault};
pub use self::python::{PythonPackage, python_with_openviking};
pub use self::redis::RedisServer;
pub use self::resp::RespClient;
pub use self::s3::S3Server;
pub use self::site::{Server, Site};

/// A directory on the same disk as the build, since the system's may be in RAM.
pub fn scratch_dir() -> tempfile::TempDir {
    let executable = std::env::current_exe().expect("the process has an executable");
    tempfile::tempdir_in(executable.parent().expect("it is in a directory"))
        .expect("that is writable")
}

/// Waits for something that another process does in its own time.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_secs(60), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// `len` bytes that start with `name`, and follow from it.
pub fn value(name: &str, len: usize) -> Vec<u8> {
    let mut value = format!("{name};").into_bytes();
    let named = value.len();
    value.resize(len.max(named), 0);
    fastrand::Rng::with_seed(ragfs_host::crc32c(&[name.as_bytes()]).into())
        .fill(&mut value[named..]);
    value
}
