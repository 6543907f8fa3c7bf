//! Reading objects.

use std::ops::Range;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http::Method;

use super::client::{Answer, Pieces, next_piece};
use super::{Bucket, Failure, Object, Outcome, Request};
use crate::ByteRange;

/// Content that comes in pieces.
pub type Content = BoxStream<'static, Outcome<Bytes>>;

pub fn content_of(bytes: Bytes) -> Content {
    stream::iter([Ok(bytes)]).boxed()
}

pub enum Download {
    Whole(Bytes),
    Stream(Content),
}

impl Bucket {
    /// An object, and a range of it.
    pub async fn get(&self, key: &str, range: ByteRange) -> Outcome<(Object, Download)> {
        let (object, answer) = match self.send(get_request(key, range)).await {
            Ok(answer) if !may_be_directory(&answer) => {
                (Object::described_by(key, &answer)?, Some(answer))
            }
            Ok(_) | Err(Failure::PastTheEnd) => {
                (self.head(key).await?.ok_or(Failure::Missing)?, None)
            }
            Err(failure) => return Err(failure),
        };
        let range = range.within(object.size);
        let download = match answer {
            _ if range.is_empty() => Download::Whole(Bytes::new()),
            None => Download::Stream(self.read(&object, range)),
            Some(answer) => {
                check_range(&answer, &object, &range)?;
                match answer.stream {
                    None => Download::Whole(answer.body),
                    pieces => Download::Stream(Reader::stream(self, &object, range, pieces)),
                }
            }
        };
        Ok((object, download))
    }

    /// A range of this very version. It makes no request until it is polled.
    pub fn read(&self, object: &Object, range: Range<u64>) -> Content {
        Reader::stream(self, object, range, None)
    }
}

/// A download that takes up where it broke off: servers hang up on a reader that pauses.
struct Reader {
    bucket: Bucket,
    object: Object,
    rest: Range<u64>,
    pieces: Option<Pieces>,
}

impl Reader {
    fn stream(
        bucket: &Bucket,
        object: &Object,
        rest: Range<u64>,
        pieces: Option<Pieces>,
    ) -> Content {
        let reader = Self { bucket: bucket.clone(), object: object.clone(), rest, pieces };
        stream::try_unfold(reader, |mut reader| async move {
            if reader.rest.is_empty() {
                return Ok(None);
            }
            let piece = match reader.next().await {
                Some(piece) => piece,
                None => reader.request_rest().await?,
            };
            reader.rest.start += piece.len() as u64;
            Ok(Some((piece, reader)))
        })
        .boxed()
    }

    /// The next piece from the open connection, if there is one and it holds.
    async fn next(&mut self) -> Option<Bytes> {
        let mut pieces = self.pieces.take()?;
        let next = async move { Some((next_piece(&mut pieces).await.ok()??, pieces)) };
        let (piece, pieces) = self.bucket.run(next).await.ok()??;
        self.pieces = Some(pieces);
        Some(piece)
    }

    /// Gives the first piece.
    async fn request_rest(&mut self) -> Outcome<Bytes> {
        let Range { start, end } = self.rest;
        let range = ByteRange::From { offset: start, len: Some(end - start) };
        let request = get_request(&self.object.key, range).only_if(self.object.unchanged());
        let answer = self.bucket.send(request).await.map_err(|failure| match failure {
            Failure::Missing | Failure::PastTheEnd => Failure::Changed,
            other => other,
        })?;
        // Not every server heeds the condition.
        if Object::described_by(&self.object.key, &answer)?.etag != self.object.etag {
            return Err(Failure::Changed);
        }
        check_range(&answer, &self.object, &self.rest)?;
        self.pieces = answer.stream;
        let piece = self.next().await.unwrap_or(answer.body);
        if piece.is_empty() { Err(Failure::backend("S3 broke off a download")) } else { Ok(piece) }
    }
}

/// HTTP has no empty range, so that asks for one byte.
fn get_request(key: &str, range: ByteRange) -> Request {
    /// Past the end of any object, and within the numbers that servers parse.
    const FAR: u64 = 1 << 60;
    let request = Request::new(Method::GET, key);
    let bytes = match range {
        ByteRange::ALL => return request,
        ByteRange::From { offset, len } => {
            let first = offset.min(FAR);
            format!("{first}-{}", first + len.unwrap_or(FAR).clamp(1, FAR) - 1)
        }
        ByteRange::Last(len) => format!("-{}", len.clamp(1, FAR)),
    };
    request.header("range", format_args!("bytes={bytes}"))
}

fn check_range(answer: &Answer, object: &Object, range: &Range<u64>) -> Outcome<()> {
    let is_right = match answer.header("content-range") {
        Some(given) => given == format!("bytes {}-{}/{}", range.start, range.end - 1, object.size),
        None => *range == (0..object.size),
    };
    if is_right { Ok(()) } else { Err(Failure::backend("S3 answered with another range")) }
}

/// SeaweedFS answers a `GET` of a directory as it does that of an empty file. A `HEAD` tells them apart.
fn may_be_directory(answer: &Answer) -> bool {
    answer.header("content-length") == Some("0")
        && answer.header("server").is_some_and(|server| server.starts_with("SeaweedFS"))
}
