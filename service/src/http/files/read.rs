//! GET and HEAD of a file.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hyper::header::{
    ACCEPT_RANGES, CACHE_STATUS, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, HeaderValue,
    LAST_MODIFIED,
};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use ragfs_fs::{Body, ByteRange, CacheStatus, FileSystem, FsPath, Metadata, OpenFile};

use super::failure::Failure;
use super::reply::{self, Reply};
use super::{Call, SMALL_FILE, conditions};
use crate::Shell;
use crate::budget::{Budget, Permit};
use crate::http::connection::BUFFER_BYTES;
use crate::http::memory;
use crate::http::reply::BINARY;

/// What a streamed download holds: the piece being sent, and the next.
const STREAM_BYTES: usize = 512 << 10;

pub(super) async fn read<S: Shell>(
    call: Call<'_>,
    path: &FsPath,
    head: &Parts,
) -> Result<Reply, Failure> {
    let (fs, headers) = (&*call.files.fs, &head.headers);
    let is_head = head.method == Method::HEAD;
    let mut range = conditions::range(headers).filter(|_| !is_head);
    let mut share: Option<Permit> = None;
    loop {
        let file = match is_head {
            true => peek(fs, path).await?,
            false => fs.open(path, range.unwrap_or(ByteRange::ALL)).await?,
        };
        let OpenFile { metadata, body, cache } = file;
        if conditions::is_known(headers, &metadata) {
            return Ok(describe(reply::empty(StatusCode::NOT_MODIFIED), &metadata, cache));
        }
        if range.take_if(|_| !conditions::allows_range(headers, &metadata)).is_some() {
            continue;
        }
        let span = range.unwrap_or(ByteRange::ALL).within(metadata.size);
        if range.is_some() && span.is_empty() {
            return Err(Failure::range_not_satisfiable(metadata.size));
        }

        let needed = match &body {
            Body::Whole(bytes) => bytes.len().min(call.node.downloads.total()),
            Body::Stream(_) => STREAM_BYTES.min(call.node.downloads.total()),
        };
        if needed > share.as_ref().map_or(BUFFER_BYTES, Permit::amount) {
            drop(share);
            share = Budget::try_take(call.node.downloads.clone(), needed);
            if share.is_none() {
                // To wait with the content in hand would be to hold it outside the budget.
                drop(body);
                share = Some(memory::for_reply::<S>(call.node, needed).await?);
                continue;
            }
        }

        let mut reply = match body {
            Body::Whole(bytes) => reply::whole(StatusCode::OK, memory::hold(bytes, share)),
            Body::Stream(pieces) => reply::streamed(call, share, pieces),
        };
        reply.headers_mut().insert(CONTENT_TYPE, BINARY);
        reply.headers_mut().insert(CONTENT_LENGTH, (span.end - span.start).into());
        if range.is_some() {
            *reply.status_mut() = StatusCode::PARTIAL_CONTENT;
            let range = format!("bytes {}-{}/{}", span.start, span.end - 1, metadata.size);
            reply::set(&mut reply, CONTENT_RANGE, range);
        }
        return Ok(describe(reply, &metadata, cache));
    }
}

/// A file without its content. A small one is read all the same, to show what the cache does.
async fn peek(fs: &dyn FileSystem, path: &FsPath) -> ragfs_fs::Result<OpenFile> {
    let (metadata, body) = (fs.stat(path).await?, Body::from(""));
    if metadata.size > SMALL_FILE as u64 {
        return Ok(OpenFile { metadata, body, cache: CacheStatus::Bypass("head") });
    }
    Ok(OpenFile { body, ..fs.open(path, ByteRange::ALL).await? })
}

fn describe(mut reply: Reply, metadata: &Metadata, cache: CacheStatus) -> Reply {
    reply.headers_mut().insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
    reply::set(&mut reply, CACHE_STATUS, cache_status(cache));
    if let Some(etag) = conditions::etag(metadata) {
        reply::set(&mut reply, ETAG, etag);
    }
    if let Ok(seconds @ 1..) = u64::try_from(metadata.modified) {
        // HTTP forbids a time in the future.
        let modified = SystemTime::now().min(UNIX_EPOCH + Duration::from_secs(seconds));
        reply::set(&mut reply, LAST_MODIFIED, httpdate::fmt_http_date(modified));
    }
    reply
}

/// By RFC 9211.
fn cache_status(cache: CacheStatus) -> String {
    match cache {
        CacheStatus::Hit => "ragfs; hit".into(),
        CacheStatus::Miss => "ragfs; fwd=miss".into(),
        CacheStatus::Stale => "ragfs; fwd=stale".into(),
        CacheStatus::Merged => "ragfs; fwd=miss; collapsed".into(),
        CacheStatus::Bypass(reason) => format!("ragfs; fwd=bypass; detail={reason}"),
        CacheStatus::Off => cache_status(CacheStatus::Bypass("cache-off")),
    }
}
