//! The file port. `docs/file-api.md` describes it.

mod access;
mod conditions;
mod failure;
mod job;
mod json;
mod query;
mod read;
mod reply;
mod search;
mod write;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::{CACHE_CONTROL, HeaderName, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Request, StatusCode};
use ragfs_fs::config::{FsConfig, Mount};
use ragfs_fs::{CachedFileSystem, FileSystem};

pub(crate) use self::access::Access;
use self::failure::Failure;
use self::query::Query;
use self::reply::Reply;
use super::reply::Refusal;
use crate::Shell;
use crate::budget::{Budget, Permit};
use crate::metrics::FileRequests;
use crate::server::{Node, Watch};

/// Files up to this size travel in one piece.
const SMALL_FILE: usize = 1 << 20;

/// On every reply, so that no browser shows, runs, embeds or keeps it.
const SAFETY_HEADERS: [(HeaderName, HeaderValue); 3] = [
    (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        HeaderValue::from_static("same-origin"),
    ),
    (CACHE_CONTROL, HeaderValue::from_static("no-store")),
];

/// What all of the port's requests share.
pub(crate) struct Files {
    pub cache: Option<CachedFileSystem>,
    pub requests: FileRequests,
    fs: Arc<dyn FileSystem>,
    access: Access,
    jobs: Arc<Budget>,
    large_uploads: Arc<Budget>,
    /// The largest file that the cache keeps. `None` if it is off.
    max_cached_bytes: Option<u64>,
    /// Where a large upload waits while its directory doesn't exist.
    spool_dir: PathBuf,
}

impl Files {
    pub fn new(config: &FsConfig, mount: &Mount, access: Access, spool_dir: PathBuf) -> Self {
        Self {
            cache: mount.cache.clone(),
            requests: FileRequests::default(),
            fs: mount.fs.clone(),
            access,
            jobs: Budget::new(job::AT_ONCE).into(),
            large_uploads: Budget::new(write::large_uploads_at_once(&mount.fs.backend())).into(),
            max_cached_bytes: config.cache.as_ref().map(|cache| cache.options.max_file_size_bytes),
            spool_dir,
        }
    }
}

#[derive(Clone, Copy)]
enum Operation {
    Read,
    Write,
    Remove,
    Stat,
    List,
    Tree,
    Glob,
    Grep,
    Mkdir,
    Rename,
    Warm,
}

/// The operation that a request asks for, and its name in the metrics.
fn route<B>(request: &Request<B>) -> Result<(Operation, &'static str), Failure> {
    const GET: &str = "GET, HEAD";
    let method = request.method().as_str();
    let (allowed, operation, name) = match request.uri().path() {
        "/v1/file" if method == "PUT" => ("PUT", Operation::Write, "write"),
        "/v1/file" if method == "DELETE" => ("DELETE", Operation::Remove, "remove"),
        "/v1/file" => ("GET, HEAD, PUT, DELETE", Operation::Read, "read"),
        "/v1/stat" => (GET, Operation::Stat, "stat"),
        "/v1/list" => (GET, Operation::List, "list"),
        "/v1/tree" => (GET, Operation::Tree, "tree"),
        "/v1/glob" => (GET, Operation::Glob, "glob"),
        "/v1/grep" => (GET, Operation::Grep, "grep"),
        "/v1/mkdir" => ("POST", Operation::Mkdir, "mkdir"),
        "/v1/rename" => ("POST", Operation::Rename, "rename"),
        "/v1/warm" => ("POST", Operation::Warm, "warm"),
        _ => return Err(Failure::no_route()),
    };
    if !allowed.split(", ").any(|allowed| allowed == method) {
        return Err(Failure::method_not_allowed(allowed));
    }
    Ok((operation, name))
}

/// A refusal's content type and body, on this port.
pub(super) fn describe(refusal: Refusal) -> (&'static str, String) {
    ("application/json", String::from_utf8_lossy(&Failure::from(refusal).to_json()).into())
}

/// One request that is being handled.
struct Call<'a> {
    node: &'a Node,
    files: &'a Files,
    watch: &'a Rc<Watch>,
    /// Its place in `max_concurrent_requests`.
    permit: Permit,
}

pub(super) async fn handle<S: Shell>(
    node: &Node,
    files: &Files,
    watch: &Rc<Watch>,
    request: Request<Incoming>,
) -> Reply {
    let route = route(&request);
    let name = route.as_ref().map_or("unknown", |(_, name)| name);
    let outcome = async {
        files.access.check(request.headers())?;
        let (operation, _) = route?;
        let permit = Budget::try_take(node.requests.clone(), 1)
            .ok_or_else(|| Refusal::too_many_requests(node))?;
        dispatch::<S>(Call { node, files, watch, permit }, operation, request).await
    };
    let mut reply = outcome.await.unwrap_or_else(Failure::into_reply);
    reply.headers_mut().extend(SAFETY_HEADERS);
    files.requests.record(name, reply.status());
    reply
}

async fn dispatch<S: Shell>(
    call: Call<'_>,
    operation: Operation,
    request: Request<Incoming>,
) -> Result<Reply, Failure> {
    let (head, body) = request.into_parts();
    let fs = &call.files.fs;
    let mut query = Query::new(&head.uri);
    let path = query.path("path")?;
    if matches!(
        operation,
        Operation::Write | Operation::Remove | Operation::Mkdir | Operation::Rename
    ) {
        conditions::refuse(&head.headers)?;
    }
    match operation {
        Operation::Read => {
            query.finish()?;
            read::read::<S>(call, &path, &head).await
        }
        Operation::Write => {
            query.finish()?;
            write::write::<S>(&call, &path, body).await
        }
        Operation::Remove => {
            let recursive = query.flag("recursive")?;
            query.finish()?;
            if recursive { fs.remove_all(&path) } else { fs.remove(&path) }.await?;
            Ok(reply::empty(StatusCode::NO_CONTENT))
        }
        Operation::Mkdir => {
            let parents = query.flag("parents")?;
            query.finish()?;
            if parents { fs.mkdir_all(&path) } else { fs.mkdir(&path) }.await?;
            Ok(reply::empty(StatusCode::CREATED))
        }
        Operation::Rename => {
            let to = query.path("to")?;
            query.finish()?;
            fs.rename(&path, &to).await?;
            Ok(reply::empty(StatusCode::NO_CONTENT))
        }
        Operation::Stat => {
            query.finish()?;
            Ok(reply::json(StatusCode::OK, json::stat(&path, &fs.stat(&path).await?)))
        }
        Operation::List => search::list::<S>(&call, path, query).await,
        Operation::Tree => search::tree::<S>(&call, path, query).await,
        Operation::Glob => search::glob::<S>(&call, path, query).await,
        Operation::Grep => search::grep::<S>(&call, path, query).await,
        Operation::Warm => search::warm(call, path, query).await,
    }
}
