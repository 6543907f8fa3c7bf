//! Changing part of a file. S3 can only replace an object, so this streams the old one into a new
//! one, which takes its place only if nothing else has meanwhile.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

use super::{S3Fs, content};
use crate::backend::s3::bucket::{
    At, Bucket, Condition, Content, Failure, MAX_OBJECT_LEN, Object, Outcome, PART_LEN, Parts,
    content_of, too_large,
};
use crate::{Body, ErrorKind, FsPath, Result};

/// How often a rewrite may lose to another process.
const MAX_ATTEMPTS: u32 = 32;

pub enum Edit {
    Truncate(u64),
    /// With no offset, it goes at the end.
    Write {
        offset: Option<u64>,
        patch: Patch,
    },
}

pub enum Patch {
    Whole(Bytes),
    /// Too large to keep, so it serves for one attempt.
    Once(Option<Content>),
}

impl Edit {
    pub async fn write(offset: Option<u64>, body: Body) -> Outcome<Self> {
        let patch = match body {
            Body::Whole(bytes) => Patch::Whole(bytes),
            stream => {
                let mut parts = Parts::new(content(stream));
                match parts.next().await? {
                    all if all.len() < PART_LEN => Patch::Whole(all),
                    first => Patch::Once(Some(parts.after(first))),
                }
            }
        };
        // Writing nothing leaves no gap.
        let is_empty = matches!(&patch, Patch::Whole(bytes) if bytes.is_empty());
        Ok(Self::Write { offset: offset.filter(|_| !is_empty), patch })
    }

    /// The new content.
    fn apply(&mut self, bucket: &Bucket, old: Option<&Object>) -> Outcome<Content> {
        let (offset, patch) = match self {
            Self::Truncate(len) => {
                return resized(bucket, Some(old.ok_or(Failure::Missing)?), *len);
            }
            Self::Write { offset, patch } => (offset.unwrap_or(size(old)), patch),
        };
        let patch = match patch {
            Patch::Whole(bytes) => content_of(bytes.clone()),
            Patch::Once(content) => content.take().ok_or(Failure::Changed)?,
        };
        let before = resized(bucket, old, offset)?;
        // Where the old content resumes is known only once the patch has passed.
        let end = Arc::new(AtomicU64::new(offset));
        let (counted, bucket) = (end.clone(), bucket.clone());
        let patch = patch
            .inspect_ok(move |piece| _ = counted.fetch_add(piece.len() as u64, Ordering::Relaxed));
        let after = stream::iter(old.cloned())
            .flat_map(move |old| bucket.read(&old, end.load(Ordering::Relaxed)..old.size));
        Ok(before.chain(patch).chain(after).boxed())
    }
}

fn size(object: Option<&Object>) -> u64 {
    object.map_or(0, |object| object.size)
}

/// The old content, cut or filled with zeros to `len`.
fn resized(bucket: &Bucket, old: Option<&Object>, len: u64) -> Outcome<Content> {
    static ZEROS: [u8; 1 << 16] = [0; _];
    if len > MAX_OBJECT_LEN {
        return Err(too_large());
    }
    let kept = old.map(|old| bucket.read(old, 0..len.min(old.size)));
    let zeros = (size(old)..len).step_by(ZEROS.len()).map(move |at| {
        Ok(Bytes::from_static(&ZEROS[..(len - at).min(ZEROS.len() as u64) as usize]))
    });
    Ok(stream::iter(kept).flatten().chain(stream::iter(zeros)).boxed())
}

impl S3Fs {
    pub(super) async fn rewrite(&self, path: &FsPath, mut edit: Edit) -> Result<()> {
        let (key, turn) = (self.keys.file(path), self.turns.of(path));
        let _turn = turn.lock().await;
        for attempts in 0..MAX_ATTEMPTS {
            let old = self.file_to_replace(path).await?;
            let condition = old.as_ref().map_or(Condition::Absent, Object::unchanged);
            let new = edit.apply(&self.bucket, old.as_ref()).at(path)?;
            match self.bucket.upload(&key, new, condition).await {
                Err(Failure::Changed | Failure::Missing) => self.bucket.back_off(attempts).await,
                outcome => return outcome.at(path),
            }
        }
        Err(ErrorKind::Backend.because(path, "others keep changing it"))
    }
}

/// Lets this process's rewrites of one file take turns, where all but one would else be wasted.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<FsPath, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    fn of(&self, path: &FsPath) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = self.0.lock();
        if turns.len() == turns.capacity() {
            turns.retain(|_, turn| turn.strong_count() > 0);
        }
        let turn = turns.get(path).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(path.clone(), Arc::downgrade(&turn));
        turn
    }
}
