//! The servers, each on one core with its load on another.

pub mod client;
pub mod cluster;
pub mod http;
mod memcached;
mod nginx;
pub mod resp;
pub mod scale;
pub mod tail;
mod wrk;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::thread;

use ragfs_verify::harness::{Process, Server, Shell, Site, eventually};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::Args;

pub const WITH_RESP: &str = "server.listen_resp_addr = '127.0.0.1:0'\n";

/// A server on the server's core.
struct Pinned {
    name: &'static str,
    server: Server,
    _site: Site,
}

impl Pinned {
    fn start(args: &Args, shell: Shell, config: &str) -> Self {
        let site = Site::new(shell, config);
        Self { name: shell.name(), server: start_pinned(args, &site), _site: site }
    }

    fn both(args: &Args, config: &str) -> [Self; 2] {
        [Shell::Tokio, Shell::Glommio].map(|shell| Self::start(args, shell, config))
    }
}

fn start_pinned(args: &Args, site: &Site) -> Server {
    Server::start(&mut site.command_under(&["taskset", "-c", &args.server_core.to_string()]))
        .unwrap()
}

/// Raises the limit on descriptors, for this process and those that it starts.
pub fn allow_many_connections() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
}

fn on_core(core: usize, program: &str) -> Command {
    let mut taskset = Command::new("taskset");
    taskset.args(["-c", &core.to_string(), program]);
    taskset
}

/// Runs `load` on the load's core, as it does any threads that it starts.
fn as_load<T: Send>(args: &Args, load: impl FnOnce() -> T + Send) -> T {
    let pinned = || {
        let mut core = CpuSet::new();
        core.set(args.load_core);
        sched_setaffinity(None, &core).expect("the load's core exists");
        load()
    };
    thread::scope(|scope| scope.spawn(pinned).join().unwrap())
}

/// Starts a peer on a free loopback port, and waits until it listens.
fn start_peer(command: impl FnOnce(SocketAddr) -> Command) -> (Process, SocketAddr) {
    let addr = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap();
    let mut command = command(addr);
    let mut process = Process::spawn(&mut command);
    eventually("the peer listens", || {
        assert_eq!(process.status(), None, "is it installed, and on PATH? {command:?}");
        TcpStream::connect(addr).is_ok()
    });
    (process, addr)
}
