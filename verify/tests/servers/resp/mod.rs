//! The RESP port.

mod access;
mod atomicity;
mod clients;
mod cluster;
mod differential;
mod limits;
mod storage;

use ragfs_verify::harness::{Server, Shell, Site};

use crate::SMALL;

pub const PORT: &str = "server.listen_resp_addr = '127.0.0.1:0'\nserver.threads = 2\n";
pub const NO_RAM: &str = "storage.cache2.l1_capacity = 0\n";

fn start(shell: Shell, config: &str) -> (Site, Server) {
    let site = Site::new(shell, &format!("{SMALL}{PORT}{config}"));
    let server = site.start();
    (site, server)
}

/// After this, no value is in RAM or a write buffer.
fn restart(site: &Site, server: Server) -> Server {
    server.stop();
    site.start()
}
