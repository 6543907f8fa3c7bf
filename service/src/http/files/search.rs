//! list, tree, glob, grep and warm.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use hyper::StatusCode;
use hyper::header::CONTENT_TYPE;
use ragfs_fs::{FileSystem, FsPath, GrepOptions, Search, Warmed};
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::query::Query;
use super::reply::{self, Reply};
use super::{Call, job, json};
use crate::Shell;
use crate::http::connection::BUFFER_BYTES;
use crate::http::memory;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

type Outcome = Result<Reply, Failure>;

pub(super) async fn list<S: Shell>(call: &Call<'_>, path: FsPath, query: Query<'_>) -> Outcome {
    let options = query.options()?;
    answer::<S>(call, async move |fs| json::entries(&fs.read_dir(&path, &options).await?, false))
        .await
}

pub(super) async fn tree<S: Shell>(call: &Call<'_>, path: FsPath, query: Query<'_>) -> Outcome {
    let options = query.options()?;
    answer::<S>(call, async move |fs| json::entries(&fs.tree(&path, &options).await?, true)).await
}

pub(super) async fn glob<S: Shell>(call: &Call<'_>, path: FsPath, mut query: Query<'_>) -> Outcome {
    let (pattern, options) = (query.text("pattern")?.into_owned(), query.options()?);
    answer::<S>(call, async move |fs| {
        json::entries(&fs.glob(&path, &pattern, &options).await?, true)
    })
    .await
}

pub(super) async fn grep<S: Shell>(call: &Call<'_>, path: FsPath, mut query: Query<'_>) -> Outcome {
    let (pattern, options) = (query.text("pattern")?.into_owned(), query.options::<GrepOptions>()?);
    answer::<S>(call, async move |fs| {
        let found = fs.grep(&path, &pattern, &options).await?;
        json::matches(&found, options.before_context > 0, options.after_context > 0)
    })
    .await
}

/// Runs a job that makes JSON. It keeps its place until that has its share of the downloads.
async fn answer<S: Shell>(
    call: &Call<'_>,
    work: impl AsyncFnOnce(Arc<dyn FileSystem>) -> ragfs_fs::Result<Vec<u8>> + Send + 'static,
) -> Outcome {
    let (json, place) = job::start(call.files, work).await?.await;
    let json = json?;
    let share = match json.len() {
        ..=BUFFER_BYTES => None,
        // It keeps its place instead, or one slow reader would leave no room for other replies.
        len if len > call.node.downloads.total() / 8 => Some(place),
        len => Some(memory::for_reply::<S>(call.node, len).await?),
    };
    Ok(reply::json(StatusCode::OK, memory::hold(json.into(), share)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WarmOptions {
    progress: bool,
    max_file_size: Option<u64>,
}

#[derive(Serialize)]
struct WarmReport {
    #[serde(flatten)]
    totals: Warmed,
    done: bool,
}

pub(super) async fn warm(call: Call<'_>, path: FsPath, query: Query<'_>) -> Outcome {
    let WarmOptions { progress, max_file_size } = query.options()?;
    let Some(max_cached_bytes) = call.files.max_cached_bytes else {
        return Err(Failure::bad_request("the cache is off, so there is nothing to warm"));
    };
    let max_file_size = max_file_size.unwrap_or(max_cached_bytes);
    let (report, reports) = async_channel::bounded(1);
    let mut due = Instant::now();
    let tell = move |&totals: &Warmed| {
        if progress && Instant::now() >= due {
            due = Instant::now() + PROGRESS_INTERVAL;
            // A client that hasn't taken the last line misses this one.
            _ = report.try_send(json::line(&WarmReport { totals, done: false }));
        }
    };
    let work = async move |fs: Arc<dyn FileSystem>| fs.warm(&path, max_file_size, tell).await;
    let job = job::start(call.files, work).await?;
    let end =
        async { Ok::<_, Failure>(json::line(&WarmReport { totals: job.await.0?, done: true })) };

    // Until there is progress to tell of, a failure can still have its status.
    let Ok(first) = reports.recv().await else {
        return Ok(reply::json(StatusCode::OK, end.await?));
    };
    let last = stream::once(end).map(|end| end.unwrap_or_else(|failure| failure.to_json()));
    let lines = stream::iter([first]).chain(reports).chain(last);
    let mut reply = reply::streamed(call, None, lines.map(|line| Ok(line.into())));
    reply::set(&mut reply, CONTENT_TYPE, "application/x-ndjson");
    Ok(reply)
}
