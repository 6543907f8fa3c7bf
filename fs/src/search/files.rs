//! Opening the files of a walk in its order, many at a time.

use std::collections::VecDeque;

use futures_lite::future::yield_now;
use futures_util::future::join_all;

use super::unless_vanished;
use super::walk::{Node, Ramp, Walk};
use crate::{ByteRange, FileSystem, FsPath, OpenFile, Result};

const BATCH_FILES: usize = 128;
/// By the listings' sizes. A larger file is opened alone.
const BATCH_BYTES: u64 = 1 << 20;
const ROUND_FILES: usize = 256;
const ROUND_BATCHES: usize = 16;
const YIELD_BYTES: u64 = 8 << 10;

/// Fetches in rounds of several batches, side by side.
///
/// A round ends before its files are read. A fetch left pending meanwhile could hold a
/// connection or a lock that the reader then waits for.
pub(super) struct Files<'a, F: ?Sized> {
    pub walk: Walk<'a, F>,
    ramp: Ramp,
    opened: VecDeque<(FsPath, Result<OpenFile>)>,
    /// What the walk gave that didn't fit in the last round.
    held: Option<Result<Node>>,
}

impl<'a, F: FileSystem + ?Sized> Files<'a, F> {
    /// `walk` shows only files. `wanted` is how many results the caller wants at most.
    pub fn new(walk: Walk<'a, F>, wanted: Option<usize>) -> Self {
        Self { walk, ramp: Ramp::new(wanted, ROUND_FILES), opened: VecDeque::new(), held: None }
    }

    pub async fn next(&mut self) -> Result<Option<(FsPath, OpenFile)>> {
        loop {
            if self.opened.is_empty() {
                self.fetch().await?;
            }
            let Some((path, file)) = self.opened.pop_front() else { return Ok(None) };
            if let Some(file) = unless_vanished(file)? {
                // A slow pattern can take long over even one round.
                if file.metadata.size > YIELD_BYTES {
                    yield_now().await;
                }
                return Ok(Some((path, file)));
            }
        }
    }

    async fn fetch(&mut self) -> Result<()> {
        // A warm cache never makes us wait, and other tasks need their turn.
        yield_now().await;
        let fs = self.walk.fs;
        let batches = self.next_batches().await;
        if !batches.is_empty() {
            let files = join_all(batches.iter().map(|batch| fs.open_many(batch))).await;
            self.opened.extend(batches.into_iter().flatten().zip(files.into_iter().flatten()));
        } else if let Some(large) = self.held.take().transpose()? {
            let file = fs.open(&large.path, ByteRange::ALL).await;
            self.opened.push_back((large.path, file));
        }
        Ok(())
    }

    /// One round's small files. It stops before a large file or an error.
    async fn next_batches(&mut self) -> Vec<Vec<FsPath>> {
        let (mut batches, mut bytes) = (Vec::<Vec<FsPath>>::new(), 0);
        for _ in 0..self.ramp.step() {
            let next = match self.held.take() {
                None => self.walk.next().await.transpose(),
                held => held,
            };
            let node = match next {
                Some(Ok(node)) if node.metadata.size <= BATCH_BYTES => node,
                other => {
                    self.held = other;
                    break;
                }
            };
            bytes += node.metadata.size;
            let is_last = batches.len() == ROUND_BATCHES;
            match batches.last_mut() {
                Some(batch) if batch.len() < BATCH_FILES && bytes <= BATCH_BYTES => {
                    batch.push(node.path);
                }
                _ if is_last => {
                    self.held = Some(Ok(node));
                    break;
                }
                _ => {
                    bytes = node.metadata.size;
                    batches.push(vec![node.path]);
                }
            }
        }
        batches
    }
}
