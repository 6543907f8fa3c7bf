//! Writing and copying objects.

use bytes::Bytes;
use futures_util::stream::{self, Fuse};
use futures_util::{StreamExt, TryStreamExt};
use http::Method;

use super::request::encode_key;
use super::{Bucket, Condition, Content, Failure, Object, Outcome, Request, xml};
use crate::ErrorKind;

pub const PART_LEN: usize = 8 << 20;
const PARTS_AT_ONCE: usize = 3;
/// S3's limit.
const MAX_PARTS: u64 = 10_000;
pub const MAX_OBJECT_LEN: u64 = PART_LEN as u64 * MAX_PARTS;
/// The most that S3 copies in one request.
const MAX_COPY_LEN: u64 = 5 << 30;

pub fn too_large() -> Failure {
    Failure::Other(ErrorKind::TooLarge, format!("the limit is {MAX_OBJECT_LEN} bytes"))
}

/// Cuts content into parts of `PART_LEN`. A shorter one is the last.
pub struct Parts {
    content: Fuse<Content>,
    left_over: Bytes,
}

impl Parts {
    pub fn new(content: Content) -> Self {
        Self { content: content.fuse(), left_over: Bytes::new() }
    }

    pub async fn next(&mut self) -> Outcome<Bytes> {
        let mut part = Vec::new();
        loop {
            let len = self.left_over.len().min(PART_LEN - part.len());
            part.extend_from_slice(&self.left_over.split_to(len));
            if part.len() == PART_LEN {
                return Ok(part.into());
            }
            match self.content.try_next().await? {
                Some(piece) => self.left_over = piece,
                None => return Ok(part.into()),
            }
        }
    }

    /// `first`, and then the parts that are left.
    pub fn after(self, first: Bytes) -> Content {
        let rest = stream::try_unfold(self, |mut parts| async move {
            let part = parts.next().await?;
            Ok((!part.is_empty()).then_some((part, parts)))
        });
        stream::iter([Ok(first)]).chain(rest).boxed()
    }
}

impl Bucket {
    /// Stores a small object in one request.
    pub async fn put(&self, key: &str, bytes: Bytes, condition: Condition<'_>) -> Outcome<()> {
        self.send(self.creating(Method::PUT, key).only_if(condition).body(bytes)).await.map(drop)
    }

    /// Stores content of any size, all or nothing.
    pub async fn upload(
        &self,
        key: &str,
        content: Content,
        condition: Condition<'_>,
    ) -> Outcome<()> {
        let mut parts = Parts::new(content);
        let first = parts.next().await?;
        if first.len() < PART_LEN {
            return self.put(key, first, condition).await;
        }
        let begun = self.send(self.creating(Method::POST, key).query("uploads", "")).await?;
        let id = xml::parse::<xml::Begun>(&begun.body)?.upload_id;
        let mut upload = Upload { bucket: self, key, id, is_open: true };
        let outcome = upload.complete(parts.after(first), condition).await;
        if outcome.is_err() {
            _ = self.send(upload.request(Method::DELETE).harmless()).await;
        }
        upload.is_open = false;
        outcome
    }

    pub async fn copy(&self, from: &Object, to: &str) -> Outcome<()> {
        // Not every server lets a copy have another content type.
        if from.size > MAX_COPY_LEN || self.content_type(&from.key) != self.content_type(to) {
            return self.upload(to, self.read(from, 0..from.size), Condition::None).await;
        }
        let source = format!("/{}/{}", self.name, encode_key(&from.key));
        let request = Request::new(Method::PUT, to).header("x-amz-copy-source", source);
        let answer = self.send(request).await?;
        xml::parse::<xml::Stored>(&answer.body).map(drop)
    }

    fn creating(&self, method: Method, key: &str) -> Request {
        Request::new(method, key).header("content-type", self.content_type(key))
    }

    fn content_type(&self, key: &str) -> &'static str {
        let guess = || mime_guess::from_path(key).first_raw().filter(|_| self.detects_content_type);
        let known = if key.ends_with('/') { Some("application/x-directory") } else { guess() };
        known.unwrap_or("application/octet-stream")
    }
}

/// A multipart upload. If its caller goes away it is aborted, since S3 bills for its parts.
struct Upload<'a> {
    bucket: &'a Bucket,
    key: &'a str,
    id: String,
    is_open: bool,
}

impl Upload<'_> {
    async fn complete(&self, parts: Content, condition: Condition<'_>) -> Outcome<()> {
        let sends = parts.zip(stream::iter(1..)).map(|(part, number)| Ok(self.send(part?, number)));
        let etags: Vec<String> = sends.try_buffered(PARTS_AT_ONCE).boxed().try_collect().await?;
        let request = self.request(Method::POST).header("content-type", "application/xml");
        let request = request.only_if(condition).body(xml::complete_upload(&etags));
        xml::parse::<xml::Stored>(&self.bucket.send(request).await?.body).map(drop)
    }

    /// Gives the part's ETag.
    async fn send(&self, part: Bytes, number: u64) -> Outcome<String> {
        if number > MAX_PARTS {
            return Err(too_large());
        }
        let request = self.request(Method::PUT).query("partNumber", &number.to_string());
        let answer = self.bucket.send(request.body(part).harmless()).await?;
        answer.header("etag").map(String::from).ok_or_else(|| Failure::backend("S3 gave no ETag"))
    }

    fn request(&self, method: Method) -> Request {
        Request::new(method, self.key).query("uploadId", &self.id)
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        if self.is_open {
            let abort = self.bucket.client.clone().send(self.request(Method::DELETE).harmless());
            self.bucket.runtime.handle().spawn(abort);
        }
    }
}
