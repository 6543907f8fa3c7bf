//! A real Mooncake master or Yuanrong worker, in the namespace that `verify/native.sh` makes.

use std::fs::{self, File};
use std::net::TcpStream;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ragfs_providers::ProviderConfig;
use ragfs_providers::settings::Section;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Process;

const MASTER: &str = "--rpc_address=127.0.0.1 --rpc_port=50051 --metrics_host=127.0.0.1 \
    --enable_http_metadata_server=true --http_metadata_server_host=127.0.0.1 \
    --http_metadata_server_port=8080";
const WORKER: &str = "--worker_address=127.0.0.1:31501 --start_metastore_service=true \
    --metastore_address=127.0.0.1:2379 --shared_memory_size_mb=256";

/// The service, on its usual ports, so there is one at a time. It is killed when this is dropped.
pub struct NativeService {
    /// `mooncake` or `yuanrong`.
    pub name: String,
    process: Option<Process>,
    dir: TempDir,
    _ports: MutexGuard<'static, ()>,
}

impl NativeService {
    /// Starts the one that the script has chosen, and waits until it is ready.
    pub fn start() -> Self {
        static PORTS: Mutex<()> = Mutex::new(());
        let name = from_script("RAGFS_NATIVE_PROVIDER");
        // Both listen on all addresses, whatever they are told.
        let routes = fs::read_to_string("/proc/net/route").expect("this is Linux");
        assert!(routes.lines().count() <= 1, "this network namespace has more than loopback");
        let _ports = PORTS.lock().unwrap_or_else(PoisonError::into_inner);
        // A socket's path must be short.
        let dir = tempfile::tempdir_in("/tmp").expect("there is a /tmp");
        let mut service = Self { name, process: None, dir, _ports };
        service.restart();
        service
    }

    /// Whether it is Mooncake's.
    pub fn is_mooncake(&self) -> bool {
        self.name == "mooncake"
    }

    /// The provider's block as OpenViking's manual gives it, with every key.
    pub fn settings_of(name: &str) -> Value {
        if name == "yuanrong" {
            return json!({
                "host": "127.0.0.1", "port": 31501, "connect_timeout_ms": 5000,
                "request_timeout_ms": 5000, "sdk_concurrency": 4,
            });
        }
        json!({
            "local_hostname": "127.0.0.1", "metadata_server": "http://127.0.0.1:8080/metadata",
            "master_server_addr": "127.0.0.1:50051", "protocol": "tcp", "device_name": "",
            "global_segment_size": 536870912, "local_buffer_size": 134217728, "replica_num": 2,
            "sdk_concurrency": 4, "operation_timeout_ms": 5000,
        })
    }

    /// Those settings, with this deadline, and with as much room as the worker has.
    pub fn config(&self, deadline_ms: u64) -> ProviderConfig {
        let block = serde_json::from_value(Self::settings_of(&self.name)).expect("it is an object");
        let mut config = ProviderConfig::read(&self.name, &mut Section::top(block)).unwrap();
        match &mut config {
            ProviderConfig::Mooncake(config) => {
                (config.operation_timeout_ms, config.global_segment_size) = (deadline_ms, 256 << 20)
            }
            ProviderConfig::Yuanrong(config) => config.request_timeout_ms = deadline_ms,
            _ => unreachable!("the script chooses a native provider"),
        }
        config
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

    /// Kills it if it runs, and starts it again.
    pub fn restart(&mut self) {
        self.kill();
        let (ready, log) = (self.dir.path().join("ready"), self.dir.path().join("output"));
        _ = fs::remove_file(&ready);
        let output = File::create(&log).expect("the directory is ours");
        let mut process =
            Process::spawn(self.command().stdout(output.try_clone().unwrap()).stderr(output));
        let listens = |port| TcpStream::connect(("127.0.0.1", port)).is_ok();
        let began = Instant::now();
        while !(if self.is_mooncake() { listens(50051) && listens(8080) } else { ready.exists() }) {
            let is_starting = process.status().is_none() && began.elapsed().as_secs() < 120;
            assert!(is_starting, "it would not start:\n{}", fs::read_to_string(&log).unwrap());
            std::thread::sleep(Duration::from_millis(50));
        }
        self.process = Some(process);
    }

    fn command(&self) -> Command {
        let mut command = Command::new(from_script("RAGFS_NATIVE_SERVER"));
        command.current_dir(&self.dir);
        if self.is_mooncake() {
            command.args(MASTER.split_whitespace());
            return command;
        }
        command.env("LD_LIBRARY_PATH", from_script("YUANRONG_SDK_LIB_DIR"));
        command.args(WORKER.split_whitespace());
        for (flag, name) in [
            ("unix_domain_socket_dir", "uds"),
            ("rocksdb_store_dir", "db"),
            ("log_dir", "log"),
            ("ready_check_path", "ready"),
        ] {
            command.arg(format!("--{flag}={}", self.dir.path().join(name).display()));
        }
        command
    }

    fn process(&self) -> &Process {
        self.process.as_ref().expect("it is running")
    }
}

fn from_script(variable: &str) -> String {
    std::env::var(variable).expect("this runs under verify/native.sh")
}
