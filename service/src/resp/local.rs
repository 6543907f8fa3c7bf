//! Operations on keys that this node owns.

use std::time::Duration;

use bytes::Bytes;
use futures_lite::future::yield_now;
use ragfs_host::{Key, Limited};

use super::Context;
use super::ahead::{Ahead, Fetched};
use super::memory::{FREE_BYTES, Share};
use super::op::{Change, Op, Set};
use super::reply::{Error, Outcome, Reply};
use crate::Shell;

/// Each attempt that fails means that another change to the same key succeeded.
const MAX_ATTEMPTS: usize = 1000;

/// A `SET` that [`is_blind`](Set::is_blind).
#[inline]
pub(super) async fn set<S: Shell>(
    cx: Context<'_, S>,
    key: Key<'_>,
    set: &Set<'_>,
) -> Outcome<'static> {
    match set.expiry.ttl() {
        Some(0) => cx.store.delete(key).await?,
        ttl => cx.store.put(key, set.value, ttl.map(Duration::from_millis)).await?,
    }
    Ok(Reply::Ok)
}

/// Any operation, atomically: a change applies only if the key is still as it was seen.
pub(super) async fn run<S: Shell>(
    cx: Context<'_, S>,
    key: Key<'_>,
    op: Op<'_>,
    mut fetched: Fetched,
    ahead: &mut Ahead,
) -> Outcome<'static> {
    if let Op::Get = op {
        return get(cx, key, &mut fetched, ahead).await.map(Reply::value);
    }
    for _ in 0..MAX_ATTEMPTS {
        let mut fetched = std::mem::take(&mut fetched);
        let mut seen = match fetched.seen {
            Some(seen) => seen,
            None => cx.store.peek(key).await?,
        };
        let mut old = None;
        if op.needs_value() && seen.head.is_some() {
            old = get(cx, key, &mut fetched, ahead).await?;
            seen.head.take_if(|_| old.is_none());
        }
        let (change, reply) = op.decide(seen.head, &old, || cx.store.now());
        let changed = match change {
            Change::None => Ok(()),
            Change::Delete => cx.store.delete_at(key, seen.version).await,
            Change::Put(value, expires) => cx.store.put_at(key, seen.version, value, expires).await,
        };
        if changed != Err(ragfs_host::Error::Changed) {
            return Ok(changed.map(|()| reply)?);
        }
        yield_now().await;
    }
    Err(Error::fixed("TRYAGAIN other clients keep changing the key"))
}

/// A large value comes with its share of the downloads.
async fn get<S: Shell>(
    cx: Context<'_, S>,
    key: Key<'_>,
    fetched: &mut Fetched,
    ahead: &mut Ahead,
) -> Result<Option<Bytes>, Error> {
    if let Some(value) = fetched.value.take() {
        return Ok(value);
    }
    let (mut allowed, mut share) = (FREE_BYTES, Share::of(&cx.node.downloads));
    loop {
        match cx.store.get_up_to(key, allowed).await? {
            Limited::Got(value) => return Ok(value.map(|value| share.hold(value))),
            Limited::Needs(len) => {
                share.release();
                if !share.try_cover(len) {
                    // It must not wait for memory that its own pipeline holds.
                    *ahead = Ahead::default();
                    share.cover::<S>(len, cx.node.body_timeout).await?;
                }
                allowed = len;
            }
        }
    }
}
