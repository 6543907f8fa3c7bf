//! PUT of a file. Nothing changes, not even a directory, unless the whole body comes.

use std::io::{self, SeekFrom};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use blocking::{Unblock, unblock};
use bytes::Bytes;
use futures_lite::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, FutureExt, future};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use ragfs_fs::{Backend, Body, ByteStream, ErrorKind, FileSystem, FsPath, WriteMode};

use super::failure::Failure;
use super::reply::{self, Reply};
use super::{Call, SMALL_FILE};
use crate::http::memory;
use crate::http::reply::Refusal;
use crate::shell::{Shell, within};

/// What a streamed upload reserves: its start, and what is on the way to the backend.
const STREAM_BYTES: usize = 2 * SMALL_FILE;
const SPOOL_PIECE: usize = 256 << 10;

/// A remote backend gathers each large upload into parts, of tens of megabytes in all.
pub(super) fn large_uploads_at_once(backend: &Backend) -> usize {
    if backend.is_local { usize::MAX } else { 8 }
}

pub(super) async fn write<S: Shell>(
    call: &Call<'_>,
    path: &FsPath,
    body: Incoming,
) -> Result<Reply, Failure> {
    let fs = &*call.files.fs;
    let existed = match fs.stat(path).await {
        Ok(metadata) if metadata.is_dir => return Err(ErrorKind::IsADirectory.at(path).into()),
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => return Err(error.into()),
    };
    let parent = path.parent().unwrap_or_else(FsPath::root);

    let declared = body.size_hint().exact().unwrap_or(u64::MAX);
    let _share =
        memory::for_upload::<S>(call.node, declared.min(STREAM_BYTES as u64) as usize).await?;
    let mut upload = Upload::<S> { body, timeout: call.node.body_timeout, shell: PhantomData };
    let start = upload.start().await?;
    if start.len() <= SMALL_FILE {
        match fs.write(path, start.clone()).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs.mkdir_all(&parent).await?;
                fs.write(path, start).await?;
            }
            outcome => outcome?,
        }
    } else if existed || fs.exists(&parent).await? {
        let _place = call.files.large_uploads.take(1).await;
        upload.relay(start, fs, path).await?;
    } else {
        let spooled = upload.spool(start, call.files.spool_dir.clone(), path).await?;
        let _place = call.files.large_uploads.take(1).await;
        fs.mkdir_all(&parent).await?;
        fs.write_with(path, Body::Stream(spooled), WriteMode::Replace).await?;
    }
    Ok(reply::empty(if existed { StatusCode::NO_CONTENT } else { StatusCode::CREATED }))
}

/// A body that must keep coming.
struct Upload<S> {
    body: Incoming,
    timeout: Duration,
    shell: PhantomData<S>,
}

impl<S: Shell> Upload<S> {
    async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let Self { body, timeout, .. } = self;
        let frame = async { body.frame().await.transpose().map_err(|_| Refusal::cut_body()) };
        let stalled = || {
            let cause = format!("the body stalled for body_timeout_ms ({})", timeout.as_millis());
            Refusal::new(StatusCode::REQUEST_TIMEOUT, cause)
        };
        let frame = within::<S, _>(*timeout, frame).await.ok_or_else(stalled)??;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// All of a small file, or just over that much of a large one.
    async fn start(&mut self) -> Result<Bytes, Refusal> {
        let mut start = Vec::new();
        while start.len() <= SMALL_FILE
            && let Some(piece) = self.next().await?
        {
            start.extend_from_slice(&piece);
        }
        start.shrink_to_fit();
        Ok(start.into())
    }

    /// Writes the body as it comes. The backend may read it on any thread, but our timers are
    /// this thread's, so it goes through a channel.
    async fn relay(
        mut self,
        start: Bytes,
        fs: &dyn FileSystem,
        path: &FsPath,
    ) -> Result<(), Failure> {
        let (sender, receiver) = async_channel::bounded(4);
        // Only `None` ends the content. A channel that just closes fails the write.
        let cut = ErrorKind::InvalidOperation.because(path, "the upload was cut off");
        let pieces = stream::try_unfold((receiver, cut), async |(receiver, cut)| {
            let piece: Option<Bytes> = receiver.recv().await.map_err(|_| cut.clone())?;
            Ok(piece.map(|piece| (piece, (receiver, cut))))
        });
        let mut received = Ok(());
        let receive = async {
            let (sender, mut next) = (sender, Ok(Some(start)));
            received = loop {
                match next {
                    Ok(Some(piece)) => _ = sender.send(Some(piece)).await,
                    Ok(None) => break Ok(_ = sender.send(None).await),
                    Err(refusal) => break Err(refusal),
                }
                // A write that has let go of the content has failed, and is about to say why.
                next = if sender.is_closed() { Ok(None) } else { self.next().await };
            };
            drop(sender);
            future::pending().await
        };
        let write = fs.write_with(path, Body::Stream(pieces.boxed()), WriteMode::Replace);
        let written = write.or(receive).await;
        received?;
        Ok(written?)
    }

    /// Receives the whole body into a file with no name, and reads it back.
    async fn spool(
        mut self,
        start: Bytes,
        dir: PathBuf,
        path: &FsPath,
    ) -> Result<ByteStream, Failure> {
        let path = path.clone();
        let failed = move |error: io::Error| {
            let is_full = error.kind() == io::ErrorKind::StorageFull;
            let kind = if is_full { ErrorKind::NoSpace } else { ErrorKind::Backend };
            kind.because(&path, format_args!("cannot keep the upload in server.dir: {error}"))
        };
        let file = unblock(|| tempfile::tempfile_in(dir)).await.map_err(&failed)?;
        let (mut file, mut next) = (Unblock::with_capacity(SPOOL_PIECE, file), Some(start));
        while let Some(piece) = next {
            file.write_all(&piece).await.map_err(&failed)?;
            next = self.next().await?;
        }
        file.flush().await.map_err(&failed)?;
        file.seek(SeekFrom::Start(0)).await.map_err(&failed)?;
        let pieces = stream::try_unfold(file, async |mut file| {
            let mut piece = Vec::with_capacity(SPOOL_PIECE);
            let len = (&mut file).take(SPOOL_PIECE as u64).read_to_end(&mut piece).await?;
            Ok((len > 0).then(|| (piece.into(), file)))
        });
        Ok(pieces.map(move |piece| piece.map_err(&failed)).boxed())
    }
}
