//! Reading and writing a file's content.

use std::ops::Range;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};

use crate::{ErrorKind, FsPath, Metadata, Result};

/// Content that comes in pieces.
pub type ByteStream = BoxStream<'static, Result<Bytes>>;

/// A file's content, or a range of it.
pub enum Body {
    /// All of it, in memory.
    Whole(Bytes),
    /// For what may be large. An error ends it.
    Stream(ByteStream),
}

impl Body {
    /// All of it, in memory.
    pub async fn collect(self) -> Result<Bytes> {
        self.collect_into(Vec::new()).await
    }

    async fn collect_into(self, mut bytes: Vec<u8>) -> Result<Bytes> {
        let mut stream = match self {
            Self::Whole(bytes) => return Ok(bytes),
            Self::Stream(stream) => stream,
        };
        while let Some(piece) = stream.try_next().await? {
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes.into())
    }

    /// Its pieces.
    pub fn into_stream(self) -> ByteStream {
        match self {
            Self::Whole(bytes) => stream::iter([Ok(bytes)]).boxed(),
            Self::Stream(stream) => stream,
        }
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self::Whole(bytes.into())
    }
}

/// Which bytes to read. A range past the end is clipped, perhaps to nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteRange {
    /// From `offset`, to the end or for `len` bytes.
    From {
        /// The first byte.
        offset: u64,
        /// The most bytes.
        len: Option<u64>,
    },
    /// The last so many bytes.
    Last(u64),
}

impl ByteRange {
    /// The whole file.
    pub const ALL: Self = Self::From { offset: 0, len: None };

    /// The bytes that it covers in a file of `size`.
    pub fn within(self, size: u64) -> Range<u64> {
        match self {
            Self::From { offset, len } => {
                offset.min(size)..offset.saturating_add(len.unwrap_or(size)).min(size)
            }
            Self::Last(len) => size.saturating_sub(len)..size,
        }
    }
}

/// One version of a file, ready to be read.
pub struct OpenFile {
    /// Of the whole file, whatever the range.
    pub metadata: Metadata,
    /// The bytes of the range.
    pub body: Body,
    /// Where they come from.
    pub cache: CacheStatus,
}

impl OpenFile {
    /// Its content, which is that `range` of `path`. More than memory can hold is refused unread.
    pub async fn read(self, path: &FsPath, range: ByteRange) -> Result<Bytes> {
        let (range, mut room) = (range.within(self.metadata.size), Vec::new());
        if matches!(self.body, Body::Stream(_)) {
            let len = range.end - range.start;
            room.try_reserve_exact(len.try_into().unwrap_or(usize::MAX)).map_err(|_| {
                let cause = format_args!("{len} bytes don't fit in memory; read it in ranges");
                ErrorKind::TooLarge.because(path, cause)
            })?;
        }
        self.body.collect_into(room).await
    }
}

/// What the cache did for a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheStatus {
    /// There is no cache. Backends say this.
    Off,
    /// The content came from the cache.
    Hit,
    /// It came from the backend, as the cache didn't have it.
    Miss,
    /// It came from the backend, as the cache had an outdated version.
    Stale,
    /// It came from another request's read of the backend.
    Merged,
    /// The cache was passed by, for this reason: one word, with hyphens.
    Bypass(&'static str),
}

/// Where a write goes. Each makes the file if it is missing, but not its directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// In place of all its content, atomically. If the body fails, nothing changes.
    Replace,
    /// After its content.
    Append,
    /// Over its content from this offset. A gap is filled with zeros.
    At(u64),
}
