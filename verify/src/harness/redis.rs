//! A real redis-server, which must be on the `PATH` with redis-cli.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::Process;

/// A redis-server on a free loopback port, which is killed when this is dropped.
pub struct RedisServer {
    /// Where it listens.
    pub addr: SocketAddr,
    process: Option<Process>,
    args: &'static [&'static str],
    dir: TempDir,
}

impl RedisServer {
    /// Starts a server that saves only when told to, and waits until it is ready.
    pub fn start() -> Self {
        Self::with_config("")
    }

    /// Like [`start`](Self::start), with more lines of `redis.conf`.
    /// In them, `{port}` is its port, and `{spare_port}` another free one.
    pub fn with_config(lines: &str) -> Self {
        Self::launch(lines, &[])
    }

    /// Starts a sentinel, with these lines of `sentinel.conf`.
    pub fn sentinel(lines: &str) -> Self {
        Self::launch(lines, &["--sentinel"])
    }

    /// Its address, as an entry of `endpoints`.
    pub fn url(&self) -> String {
        format!("redis://{}", self.addr)
    }

    /// Freezes it, with its connections open.
    pub fn pause(&self) {
        self.process().pause();
    }

    /// Lets it go on after [`pause`](Self::pause).
    pub fn resume(&self) {
        self.process().resume();
    }

    /// Kills it, and waits for its end.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills it if it runs, and starts it on the same port, with the data of the last `SAVE`.
    pub fn restart(&mut self) {
        self.kill();
        assert!(self.run(), "redis-server would not restart:\n{}", self.log());
    }

    /// Runs one command as the default user. The reply, or error, is as redis-cli prints it to a pipe.
    pub fn command(&self, words: &[&str]) -> String {
        let output = Command::new("redis-cli")
            .current_dir(&self.dir)
            .args(["-s", "redis.sock"])
            .args(words)
            .output()
            .expect("redis-cli is on the PATH");
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    fn launch(lines: &str, args: &'static [&'static str]) -> Self {
        let mut log = String::new();
        // Another process may take a port between our finding it and the server's binding it.
        for _ in 0..5 {
            let [addr, spare] = [(); 2]
                .map(|()| TcpListener::bind("127.0.0.1:0").expect("a port is free"))
                .map(|listener| listener.local_addr().expect("it is bound"));
            let dir = tempfile::tempdir().expect("the temporary directory is writable");
            // `command` uses the Unix socket, which works whatever TLS the port has.
            let config = format!(
                "bind 127.0.0.1\nport {{port}}\nunixsocket redis.sock\nsave \"\"\n{lines}\n"
            )
            .replace("{port}", &addr.port().to_string())
            .replace("{spare_port}", &spare.port().to_string());
            fs::write(dir.path().join("redis.conf"), config).expect("the directory is ours");
            let mut server = Self { addr, process: None, args, dir };
            if server.run() {
                return server;
            }
            log = server.log();
        }
        panic!("redis-server would not start:\n{log}");
    }

    /// Whether it became ready.
    fn run(&mut self) -> bool {
        let log = File::create(self.dir.path().join("log")).expect("the directory is ours");
        let mut process = Process::spawn(
            Command::new("redis-server")
                .current_dir(&self.dir)
                .arg("redis.conf")
                .args(self.args)
                .stderr(log.try_clone().expect("a descriptor is free"))
                .stdout(log),
        );
        let began = Instant::now();
        while process.status().is_none() && began.elapsed() < Duration::from_secs(30) {
            let reply = self.command(&["PING"]);
            if reply == "PONG" || reply.starts_with("NOAUTH") {
                self.process = Some(process);
                return true;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        false
    }

    /// Its process.
    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("the server hasn't been killed")
    }

    fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).expect("the directory is ours")
    }
}
