//! S3's operations on keys. They know nothing of directories.

mod client;
mod credentials;
mod delete;
mod download;
mod failure;
mod list;
mod request;
mod upload;
mod xml;

use std::sync::Arc;

use chrono::DateTime;
use futures_util::{StreamExt, stream};
use http::Method;
use ragfs_providers::SideRuntime;

use self::client::{Answer, Client, backoff};
pub use self::download::{Content, Download, content_of};
pub use self::failure::{At, Failure, Outcome};
use self::request::Request;
pub use self::request::{Condition, check_addressable};
pub use self::upload::{MAX_OBJECT_LEN, PART_LEN, Parts, too_large};
use super::S3Config;
use crate::{Error, ErrorKind, Metadata, Result, Validator};

const MAX_IN_FLIGHT: usize = 128;

/// One version of an object.
#[derive(Clone)]
pub struct Object {
    pub key: String,
    pub size: u64,
    modified: i64,
    /// Without its quotes.
    etag: Option<String>,
}

impl Object {
    fn new(key: String, size: u64, modified: i64, etag: Option<&str>) -> Self {
        let etag = etag.map(|etag| etag.trim_matches('"')).filter(|etag| !etag.is_empty());
        Self { key, size, modified, etag: etag.map(String::from) }
    }

    /// From the answer to a `HEAD` or `GET`.
    fn described_by(key: &str, answer: &Answer) -> Outcome<Self> {
        let size = match answer.header("content-range") {
            Some(range) => range.rsplit('/').next(),
            None => answer.header("content-length"),
        };
        let size = size.and_then(|size| size.parse().ok());
        let size = size.ok_or_else(|| Failure::backend("S3 gave no size"))?;
        let modified = answer.header("last-modified").map(DateTime::parse_from_rfc2822);
        let modified = modified.and_then(|time| time.ok()).map_or(0, |time| time.timestamp());
        Ok(Self::new(key.into(), size, modified, answer.header("etag")))
    }

    /// Holds while it is this version.
    pub fn unchanged(&self) -> Condition<'_> {
        self.etag.as_deref().map_or(Condition::None, Condition::ETag)
    }

    pub fn metadata(&self) -> Metadata {
        let validator = self.etag.as_ref().map(|etag| Validator::new(etag.as_bytes()));
        Metadata { size: self.size, mode: 0o644, modified: self.modified, is_dir: false, validator }
    }
}

/// Its futures and streams work under any executor.
#[derive(Clone)]
pub struct Bucket {
    client: Arc<Client>,
    runtime: Arc<SideRuntime>,
    name: Arc<str>,
    deletes_in_batches: bool,
    detects_content_type: bool,
}

impl Bucket {
    pub fn new(config: &S3Config) -> Result<Self> {
        let client = Arc::new(Client::new(config)?);
        let runtime = SideRuntime::start("ragfs-s3").map_err(|error| {
            Error::new(ErrorKind::Backend, format_args!("S3: cannot start a thread: {error}"))
        })?;
        Ok(Self {
            client,
            runtime: Arc::new(runtime),
            name: config.bucket.as_str().into(),
            deletes_in_batches: !config.disable_batch_delete,
            detects_content_type: config.auto_detect_content_type,
        })
    }

    pub fn url(&self) -> &str {
        &self.client.bucket_url
    }

    /// `None` also if the bucket is missing, which only another request can tell.
    pub async fn head(&self, key: &str) -> Outcome<Option<Object>> {
        match self.send(Request::new(Method::HEAD, key)).await {
            Err(Failure::Missing) => Ok(None),
            answer => Object::described_by(key, &answer?).map(Some),
        }
    }

    /// Waits before another attempt.
    pub async fn back_off(&self, attempts: u32) {
        self.runtime.sleep(backoff(attempts)).await;
    }

    async fn send(&self, request: Request) -> Outcome<Answer> {
        self.run(self.client.clone().send(request)).await?
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Outcome<T> {
        self.runtime.run(work).await.ok_or_else(|| Failure::backend("the S3 client has stopped"))
    }
}

/// Runs these side by side, leaving room for other callers. After a failure it starts no more, but
/// waits for the rest, so that none lands after the call has ended.
pub async fn run_all(
    work: impl IntoIterator<Item = impl Future<Output = Outcome<()>>>,
) -> Outcome<()> {
    let mut work = work.into_iter();
    let mut running: stream::FuturesUnordered<_> = work.by_ref().take(MAX_IN_FLIGHT / 2).collect();
    let mut outcome = Ok(());
    while let Some(ended) = running.next().await {
        outcome = outcome.and(ended);
        if outcome.is_ok() {
            running.extend(work.next());
        }
    }
    outcome
}
