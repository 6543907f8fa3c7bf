//! A real S3 server: SeaweedFS, whose program is `weed`.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use object_store::aws::{AwsAuthorizer, AwsCredential};
use ragfs_fs::backend::S3Config;

use super::{Client, Response, scratch_dir};

const BUCKET: &str = "ragfs";
const ACCESS_KEY: &str = "ragfs-test-key";
const SECRET_KEY: &str = "ragfs-test-secret";

/// Runs the server until standard input closes, which it does however this process ends.
const WATCHER: &str = r#"weed "$@" & read -r _; kill -KILL $!; wait; rm -rf "$0" $SOCKETS"#;

/// A server with one bucket. It ends, and its files go, when this is dropped or the process ends.
pub struct S3Server {
    watcher: Child,
    dir: PathBuf,
    addr: SocketAddr,
    prefixes: AtomicU64,
}

impl S3Server {
    /// The one server of this process, since a start takes seconds.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<S3Server> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    /// Starts a server, and waits until it takes writes.
    pub fn start() -> Self {
        let found = Command::new("weed").arg("help").output();
        found.expect("`weed` (SeaweedFS) is on PATH; .ci/test installs it");
        let dir = scratch_dir().keep();
        let log = File::create(dir.join("log")).expect("the directory is writable");
        let mut command = Command::new("sh");
        command.args(["-c", WATCHER]).arg(&dir).current_dir(&dir);
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]);
        command.args(["-master.telemetry=false", "-master.peers=none"]);
        command.args(["-master.volumeSizeLimitMB=64", "-volume.max=256"]);
        command.args(["-volume.minFreeSpace=0", "-filer.localSocket=filer.sock"]);
        command.args(["-s3", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]);
        let (ports, mut sockets) = (free_ports(8), String::new());
        for (part, ports) in ["s3", "master", "volume", "filer"].iter().zip(ports.chunks(2)) {
            command.arg(format!("-{part}.port={}", ports[0]));
            command.arg(format!("-{part}.port.grpc={}", ports[1]));
            // No option moves these.
            sockets += &format!(" /tmp/seaweedfs-{part}-grpc-{}.sock", ports[1]);
        }
        command.env("SOCKETS", sockets);
        command.env("AWS_ACCESS_KEY_ID", ACCESS_KEY).env("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
        // In a group of its own, the watcher outlives a Ctrl-C, and so cleans up.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log);
        let watcher = command.spawn().expect("there is a shell");
        let addr = SocketAddr::from(([127, 0, 0, 1], ports[0]));
        let server = Self { watcher, dir, addr, prefixes: AtomicU64::new(0) };
        server.wait_until(|| TcpStream::connect(addr).is_ok());
        server.wait_until(|| matches!(server.request("PUT", "", &[]).status, 200 | 409));
        // Or its cleaner may delete a file that has taken an emptied directory's name.
        let mut filer = Client::connect(SocketAddr::from(([127, 0, 0, 1], ports[6])));
        let header = "Seaweed-X-Amz-Allow-Empty-Folders: true";
        let tag =
            format!("PUT /buckets/{BUCKET}?tagging HTTP/1.1\r\nhost: filer\r\n{header}\r\n\r\n");
        let tagged = filer.send(tag.as_bytes()).and_then(|()| filer.receive());
        assert_eq!(tagged.expect("the filer answers").status, 202);
        // The first large write makes the bucket's volumes. Until its parts have all found each
        // other, about a second later, a write may stall and then fail.
        let mut failed = Instant::now();
        let mut has_written = false;
        server.wait_until(|| {
            let is_written = server.request_once("PUT", "ready", &[0; 1 << 16]).status == 200;
            if !(std::mem::replace(&mut has_written, is_written) && is_written) {
                failed = Instant::now();
            }
            failed.elapsed() > Duration::from_secs(2)
        });
        server
    }

    /// Where it listens.
    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    /// A config with this server's credentials, and a prefix that no other has.
    pub fn config(&self) -> S3Config {
        S3Config {
            bucket: BUCKET.into(),
            endpoint: format!("http://{}", self.addr),
            access_key: ACCESS_KEY.into(),
            secret_key: SECRET_KEY.into(),
            prefix: format!("root-{}", self.prefixes.fetch_add(1, Ordering::Relaxed)),
            ..S3Config::default()
        }
    }

    /// A request for an object, as another tool would make it. `key` is percent-encoded.
    pub fn request(&self, method: &str, key: &str, body: &[u8]) -> Response {
        // Like any S3 client, it tries again after the server's own errors.
        for _ in 0..4 {
            match self.request_once(method, key, body) {
                Response { status: 500.., .. } => std::thread::sleep(Duration::from_millis(200)),
                response => return response,
            }
        }
        self.request_once(method, key, body)
    }

    fn request_once(&self, method: &str, key: &str, body: &[u8]) -> Response {
        let (addr, target) = (self.addr, format!("/{BUCKET}/{key}"));
        let request = http::Request::builder().method(method).uri(format!("http://{addr}{target}"));
        let mut request = request.body(body.to_vec().into()).expect("the key is encoded");
        let credential =
            AwsCredential { key_id: ACCESS_KEY.into(), secret_key: SECRET_KEY.into(), token: None };
        let authorizer = AwsAuthorizer::new(&credential, "s3", "us-east-1");
        authorizer.try_authorize(&mut request, None).expect("it can be signed");
        let mut head = format!("{method} {target} HTTP/1.1\r\nhost: {addr}\r\n");
        for (name, value) in request.headers() {
            head += &format!("{name}: {}\r\n", value.to_str().expect("it is text"));
        }
        head += &format!("content-length: {}\r\n\r\n", body.len());
        let mut client = Client::connect(addr);
        let sent = client.send(&[head.as_bytes(), body].concat());
        sent.and_then(|()| if method == "HEAD" { client.receive_head() } else { client.receive() })
            .expect("the server answers")
    }

    fn wait_until(&self, mut is_ready: impl FnMut() -> bool) {
        let began = Instant::now();
        while !is_ready() {
            if began.elapsed() > Duration::from_secs(120) {
                let log = fs::read_to_string(self.dir.join("log")).unwrap_or_default();
                panic!("SeaweedFS doesn't start:\n{log}");
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for S3Server {
    fn drop(&mut self) {
        // This closes its standard input first.
        _ = self.watcher.wait();
    }
}

/// They are below the ports that the kernel hands out, so no connection takes one meanwhile.
fn free_ports(count: usize) -> Vec<u16> {
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    (fastrand::u16(10_000..30_000)..).filter(is_free).take(count).collect()
}
