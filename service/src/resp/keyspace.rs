//! The commands on all keys, of all nodes.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_lite::FutureExt;
use futures_lite::future::zip;
use futures_util::future::join_all;

use super::frame::Args;
use super::pipeline::add;
use super::reply::{Error, Outcome, Reply};
use super::router::FENCED;
use super::{Context, forward};
use crate::Shell;
use crate::budget::Budget;

/// A clear holds up writes and restarts large ones, so it is followed by a rest: this many
/// times as long as it took, and at least `MIN_REST`.
const REST_FACTOR: u32 = 9;
const MIN_REST: Duration = Duration::from_millis(100);
/// How long another node may take to rest and clear.
const FLUSH_DEADLINE: Duration = Duration::from_secs(60);

/// Keeps the node's clears apart.
pub(super) struct Flushes {
    turn: Arc<Budget>,
    /// When the last one began, and when the next may.
    last: Mutex<Option<(Instant, Instant)>>,
}

impl Default for Flushes {
    fn default() -> Self {
        Self { turn: Budget::new(1).into(), last: Mutex::default() }
    }
}

/// `DBSIZE`. A node that doesn't answer has only misses to give, so it counts for nothing.
pub(super) async fn count<S: Shell>(cx: Context<'_, S>) -> Outcome<'static> {
    let Some(others) = cx.others() else { return Ok(Reply::Integer(0)) };
    let asks = others.into_iter().map(|addr| forward::ask(cx, addr, "DBSIZE", forward::DEADLINE));
    let mut counts = join_all(asks).await.into_iter().flatten();
    let own = Reply::Integer(cx.store.usage().entries as i64);
    counts.try_fold(own, |sum, count| add(Some(Ok(sum)), Ok(count)))
}

/// `FLUSHALL` and `FLUSHDB`.
pub(super) async fn flush<S: Shell>(cx: Context<'_, S>, mut args: Args<'_>) -> Outcome<'static> {
    let is_mode =
        |word: &[u8]| [&b"sync"[..], b"async"].iter().any(|it| it.eq_ignore_ascii_case(word));
    if args.len() > 1 || !args.all(is_mode) {
        return Err(Error::SYNTAX);
    }
    let others = cx.others().ok_or(FENCED)?;
    let asks = others
        .into_iter()
        .map(|addr| forward::ask(cx, addr, "FLUSHALL", FLUSH_DEADLINE).or(until_dead(cx, addr)));
    let (own, others) = zip(clear(cx), join_all(asks)).await;
    others.into_iter().fold(own, |all, one| add(Some(all), one))
}

/// Ends the wait for a node that has left the ring, which a second try then leaves out.
async fn until_dead<S: Shell>(cx: Context<'_, S>, addr: SocketAddr) -> Outcome<'static> {
    while cx.others().ok_or(FENCED)?.contains(&addr) {
        S::sleep(MIN_REST).await;
    }
    Err(FENCED)
}

async fn clear<S: Shell>(cx: Context<'_, S>) -> Outcome<'static> {
    let (asked, flushes) = (Instant::now(), &cx.node.resp.flushes);
    let last = || flushes.last.lock().unwrap_or_else(PoisonError::into_inner);
    let _turn = loop {
        let turn = flushes.turn.take(1).await;
        let previous = *last();
        match previous {
            Some((began, _)) if began > asked => return Ok(Reply::Ok),
            Some((_, next)) if next > Instant::now() => {
                // Others must get to see that the last one has served them.
                drop(turn);
                S::sleep(next - Instant::now()).await;
            }
            _ => break turn,
        }
    };
    let began = Instant::now();
    cx.store.clear().await?;
    *last() = Some((began, Instant::now() + MIN_REST.max(began.elapsed() * REST_FACTOR)));
    Ok(Reply::Ok)
}
