//! memcached, with every value in its extstore file.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};

use ragfs_verify::harness::{Process, eventually, scratch_dir};
use rustix::fs::{Advice, fadvise};
use tempfile::TempDir;

use super::{on_core, start_peer};

pub struct Memcached {
    pub process: Process,
    pub addr: SocketAddr,
    dir: TempDir,
}

impl Memcached {
    pub fn start(core: usize, entries: impl Iterator<Item = (String, Vec<u8>)>) -> Self {
        let dir = scratch_dir();
        let (process, addr) = start_peer(|addr| {
            let mut command = on_core(core, "memcached");
            // It ignores `-u` unless it is root, and then refuses to start without one.
            command.args(["-u", "root", "-t", "1", "-m", "2048", "-l", "127.0.0.1"]);
            command.args(["-p", &addr.port().to_string(), "-o"]).current_dir(dir.path());
            command.arg("ext_path=extstore:2G,ext_item_age=1,ext_recache_rate=0");
            command
        });
        let (mut socket, mut count) = (TcpStream::connect(addr).unwrap(), 0);
        for (key, value) in entries {
            let head = format!("set {key} 0 0 {} noreply\r\n", value.len());
            socket.write_all(&[head.as_bytes(), &value, b"\r\n"].concat()).unwrap();
            count += 1;
        }
        let mut lines = BufReader::new(&socket).lines().map(Result::unwrap);
        eventually("memcached has written its values", || {
            (&socket).write_all(b"stats\r\n").unwrap();
            let stats = Vec::from_iter(lines.by_ref().take_while(|line| line != "END"));
            stats.contains(&format!("STAT extstore_objects_used {count}"))
        });
        Self { process, addr, dir }
    }

    /// It has no direct I/O, so its reads would be from RAM.
    pub fn drop_page_cache(&self) {
        let file = File::open(self.dir.path().join("extstore")).unwrap();
        file.sync_data().unwrap();
        fadvise(&file, 0, None, Advice::DontNeed).unwrap();
    }
}
