//! The yardstick: nginx with a canned reply, which is about all that the kernel allows.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use ragfs_verify::harness::{Process, scratch_dir};
use tempfile::TempDir;

pub struct Nginx {
    pub process: Process,
    pub addr: SocketAddr,
    _dir: TempDir,
}

impl Nginx {
    pub fn start(core: usize) -> Self {
        let dir = scratch_dir();
        let addr = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap();
        let temp_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temp_paths = temp_paths.map(|kind| format!("{kind}_temp_path .;")).concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log off; keepalive_requests 1000000000; {temp_paths}
                     server {{ listen {addr}; return 200 '{}'; }} }}",
            "x".repeat(1024)
        );
        fs::write(dir.path().join("nginx.conf"), config).unwrap();
        let mut command = Command::new("taskset");
        command.args(["-c", &core.to_string(), "nginx", "-e", "stderr", "-c", "nginx.conf", "-p"]);
        let mut process = Process::spawn(command.arg(dir.path()));
        while TcpStream::connect(addr).is_err() {
            assert_eq!(
                process.status(),
                None,
                "nginx did not start: is it installed, and on PATH?"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
        Self { process, addr, _dir: dir }
    }
}
