//! A directory with a config, and the servers that run in it.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tempfile::{NamedTempFile, TempDir};

use super::{Client, Process, RespClient, Shell, scratch_dir};

/// A working directory whose servers listen on free loopback ports.
pub struct Site {
    /// The binary that `start` runs.
    pub shell: Shell,
    dir: TempDir,
}

/// A server that is listening. Dropping it is `kill -9`.
pub struct Server {
    /// The process.
    pub process: Process,
    /// The data port.
    pub data: SocketAddr,
    /// The control port.
    pub ctrl: SocketAddr,
    /// The file port, if there is a backend.
    pub files: Option<SocketAddr>,
    /// The RESP port, if the config has one.
    pub resp: Option<SocketAddr>,
    log: NamedTempFile,
}

impl Site {
    /// A new directory, with that config.
    pub fn new(shell: Shell, config: &str) -> Self {
        let site = Self { shell, dir: scratch_dir() };
        site.configure(config);
        site
    }

    /// Replaces the config.
    pub fn configure(&self, config: &str) {
        fs::write(self.path().join("ragfs.toml"), config).expect("the directory is ours");
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Where the store is, unless the config says otherwise.
    pub fn data_dir(&self) -> PathBuf {
        self.path().join(".ragfs/data")
    }

    /// The command that starts a server here.
    pub fn command(&self) -> Command {
        self.command_under(&[])
    }

    /// The same, as the last arguments of `wrapper`, such as `taskset -c 0`.
    pub fn command_under(&self, wrapper: &[&str]) -> Command {
        self.program(wrapper, &["start", "-c", "ragfs.toml"])
    }

    /// The binary with just these arguments. This directory is its home too.
    pub fn command_with(&self, args: &[&str]) -> Command {
        self.program(&[], args)
    }

    fn program(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let binary = self.shell.path();
        let mut words = wrapper.iter().map(Path::new).chain([binary.as_path()]);
        let mut command = Command::new(words.next().expect("there is the binary"));
        command.args(words).args(args).current_dir(self.path());
        command.env("HOME", self.path()).env_remove("RUST_LOG").stdin(Stdio::null());
        command.env("RAGFS_CONFIG_SERVER_LISTEN_DATA_ADDR", "127.0.0.1:0");
        command.env("RAGFS_CONFIG_SERVER_LISTEN_CTRL_ADDR", "127.0.0.1:0");
        command.env("RAGFS_CONFIG_SERVER_LISTEN_FILES_ADDR", "127.0.0.1:0");
        command
    }

    /// Starts a server, which must come up.
    pub fn start(&self) -> Server {
        Server::start(&mut self.command()).unwrap_or_else(|log| panic!("the server failed:\n{log}"))
    }

    /// Starts a server that must be refused, and returns all that it says.
    pub fn refusal(&self) -> String {
        Server::start(&mut self.command()).err().expect("the server is refused")
    }
}

impl Server {
    /// Waits until the server listens, or returns its log if it exits with 1.
    pub fn start(command: &mut Command) -> Result<Self, String> {
        let log = NamedTempFile::new().expect("there is a temporary directory");
        let mut process = Process::spawn(command.stderr(log.reopen().expect("the file is ours")));
        let began = Instant::now();
        loop {
            let status = process.status();
            let text = fs::read_to_string(log.path()).expect("the log is text");
            let addr = |port: &str| {
                let (before, _) = text.rsplit_once('\n')?.0.split_once(&format!(" ({port})"))?;
                before.rsplit_once("://")?.1.parse().ok()
            };
            if let Some((data, ctrl)) = addr("data").zip(addr("control")) {
                return Ok(Self {
                    process,
                    data,
                    ctrl,
                    files: addr("files"),
                    resp: addr("resp"),
                    log,
                });
            }
            if let Some(status) = status {
                assert_eq!(status.code(), Some(1), "{text}");
                return Err(text);
            }
            assert!(began.elapsed() < Duration::from_secs(60), "the start hangs:\n{text}");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// A new connection to the data port.
    pub fn client(&self) -> Client {
        Client::connect(self.data)
    }

    /// A new connection to the RESP port.
    pub fn resp_client(&self) -> RespClient {
        RespClient::connect(self.resp.expect("the config has a RESP port"))
    }

    /// The URL of the file port.
    pub fn files_url(&self) -> String {
        format!("http://{}", self.files.expect("there is a backend"))
    }

    /// All that it has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).expect("the log is text")
    }

    /// The value of a series in `/metrics`, such as `ragfs_store_entries`. 0 if it is absent.
    pub fn metric(&self, series: &str) -> u64 {
        let page = Client::connect(self.ctrl).request("GET", "/metrics", &[]).text();
        let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.map_or(0, |value| value.parse().expect("it is a whole number"))
    }

    /// Sends SIGTERM, and requires a clean exit.
    pub fn stop(self) {
        self.stop_with(Signal::TERM);
    }

    /// Sends a signal, and requires a clean exit.
    pub fn stop_with(mut self, signal: Signal) {
        self.process.signal(signal);
        assert_eq!(self.process.wait().code(), Some(0), "{}", self.log());
    }
}
