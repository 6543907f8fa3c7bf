//! The yardstick: nginx with a canned reply, which is about all that the kernel allows.

use std::fs;
use std::net::SocketAddr;

use ragfs_verify::harness::{Process, scratch_dir};
use tempfile::TempDir;

use super::{on_core, start_peer};

pub struct Nginx {
    pub process: Process,
    pub addr: SocketAddr,
    _dir: TempDir,
}

impl Nginx {
    pub fn start(core: usize) -> Self {
        let dir = scratch_dir();
        let temp_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temp_paths = temp_paths.map(|kind| format!("{kind}_temp_path .;")).concat();
        let (process, addr) = start_peer(|addr| {
            let config = format!(
                "daemon off; master_process off; pid nginx.pid; events {{ worker_connections 8192; }}
                 http {{ access_log off; keepalive_requests 1000000000; {temp_paths}
                         server {{ listen {addr} backlog=4096; return 200 '{}'; }} }}",
                "x".repeat(1024)
            );
            fs::write(dir.path().join("nginx.conf"), config).unwrap();
            let mut command = on_core(core, "nginx");
            command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(dir.path());
            command
        });
        Self { process, addr, _dir: dir }
    }
}
