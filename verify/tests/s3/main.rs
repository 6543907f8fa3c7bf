//! The S3 backend against a real server. No test has an async runtime, as the backend needs none.

mod failures;
mod layout;
mod reads;
mod writes;

use futures_lite::future::block_on;
use futures_lite::{StreamExt, stream};
use ragfs_fs::backend::{DirectoryMarkerMode, S3Config, S3Fs};
use ragfs_fs::{Body, Bytes, ErrorKind, FileSystem, FsPath, Result};
use ragfs_verify::conformance::check_backend;
use ragfs_verify::harness::{Proxy, Response, S3Server};

const MIB: usize = 1 << 20;

/// An empty root, behind a proxy.
struct Rig {
    fs: S3Fs,
    proxy: Proxy,
    config: S3Config,
}

impl Rig {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(change: impl FnOnce(&mut S3Config)) -> Self {
        let proxy = Proxy::start(S3Server::shared().addr());
        let mut config = proxy.route(S3Server::shared().config());
        change(&mut config);
        Self { fs: S3Fs::new(&config).unwrap(), proxy, config }
    }

    /// A request past the backend. `key` is under the root, and percent-encoded.
    fn raw(&self, method: &str, key: &str, body: &[u8]) -> Response {
        let response =
            S3Server::shared().request(method, &format!("{}/{key}", self.config.prefix), body);
        assert!(method != "PUT" || response.status == 200, "PUT {key}: {}", response.text());
        response
    }

    fn write(&self, file: &str, content: impl Into<Bytes>) {
        block_on(self.fs.write(&path(file), content.into())).unwrap();
    }

    fn read(&self, file: &str) -> Bytes {
        block_on(self.fs.read(&path(file))).unwrap()
    }

    fn names(&self, dir: &str) -> Vec<String> {
        let entries = block_on(self.fs.list(&path(dir))).unwrap().entries;
        entries.into_iter().map(|entry| entry.name).collect()
    }

    /// The requests since the last call.
    fn operations(&self) -> Vec<String> {
        self.proxy.take_requests().iter().map(|request| request.operation().into()).collect()
    }
}

fn path(text: &str) -> FsPath {
    text.parse().unwrap()
}

fn kind<T>(call: impl Future<Output = Result<T>>) -> ErrorKind {
    block_on(call).err().expect("the call fails").kind()
}

fn streamed(content: &[u8]) -> Body {
    let pieces: Vec<_> = content.chunks(100_003).map(|it| Ok(Bytes::copy_from_slice(it))).collect();
    Body::Stream(stream::iter(pieces).boxed())
}

#[test]
#[ignore = "needs SeaweedFS"]
fn it_behaves_as_a_backend_must() {
    for mode in [DirectoryMarkerMode::Empty, DirectoryMarkerMode::Nonempty] {
        let rig = Rig::with(|config| {
            config.directory_marker_mode = mode;
            // SeaweedFS takes a backslash for a slash.
            config.normalize_encoding_chars.push('\\');
        });
        block_on(check_backend(&rig.fs));
    }
}
