//! Holds each call to the backend and the provider until the model lets it go on.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::future::{pending, poll_fn};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use futures_lite::future::Boxed;
use ragfs_core::Millis;
use ragfs_fs::{CacheOptions, CachedFileSystem, Runtime};

use crate::remote::{Call, Link, Remote, Through};

/// Where a client's call waits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gate {
    pub client: usize,
    pub call: Call,
    /// Whether the call has had its effect, and its answer is on the way.
    pub is_answered: bool,
}

#[derive(Clone, Copy)]
pub struct Role {
    pub client: usize,
    pub is_change: bool,
    /// Whether its process has another client.
    pub has_company: bool,
    /// Whether its process makes a change.
    pub is_beside_change: bool,
}

impl Role {
    pub fn is_announcing(self, call: &Call) -> bool {
        self.is_change && *call != Call::Change
    }

    /// Whether the answer is a step of its own, as what its process does meanwhile can outdate it.
    pub fn may_be_late(self, call: &Call) -> bool {
        match call {
            Call::Look | Call::Change => self.has_company,
            Call::Get(_) => self.is_beside_change,
            Call::Put(_) | Call::Delete => false,
        }
    }
}

#[derive(Default)]
pub struct Scheduler {
    pub remote: Remote,
    /// The client that is being polled. With none, calls are answered at once.
    pub polled: Option<Role>,
    pub waiting: BTreeSet<Gate>,
}

thread_local!(static SCHEDULER: RefCell<Scheduler> = RefCell::default());

pub fn with_scheduler<T>(visit: impl FnOnce(&mut Scheduler) -> T) -> T {
    SCHEDULER.with_borrow_mut(visit)
}

/// A cache's tables are too large to make for each run, so one pair serves them all.
pub struct Processes(pub [CachedFileSystem; 2]);

impl Processes {
    pub fn new() -> Self {
        let (outside, runtime) = (Arc::new(Through(Scheduled)), Arc::new(Frozen::default()));
        Self([(); 2].map(|()| {
            let options = CacheOptions::default();
            CachedFileSystem::with_runtime(
                outside.clone(),
                outside.clone(),
                options,
                runtime.clone(),
            )
        }))
    }
}

/// Time stands still, so no proof ages and no failed call is tried again.
#[derive(Default)]
struct Frozen(AtomicU64);

impl Runtime for Frozen {
    fn now(&self) -> Millis {
        0
    }

    fn random(&self) -> u64 {
        fastrand::Rng::with_seed(self.0.fetch_add(1, Relaxed)).u64(..)
    }

    fn sleep(&self, _: Duration) -> Boxed<()> {
        Box::pin(pending())
    }

    fn spawn(&self, _: Boxed<()>) {}
}

struct Scheduled;

impl Link for Scheduled {
    fn is_shared(&self) -> bool {
        true
    }

    async fn call<T: Send>(&self, call: Call, effect: impl FnOnce(&mut Remote) -> T + Send) -> T {
        let role = with_scheduler(|scheduler| scheduler.polled);
        if let Some(Role { client, .. }) = role {
            pass(Gate { client, call: call.clone(), is_answered: false }).await;
        }
        let answer = with_scheduler(|scheduler| effect(&mut scheduler.remote));
        if let Some(Role { client, .. }) = role.filter(|role| role.may_be_late(&call)) {
            pass(Gate { client, call, is_answered: true }).await;
        }
        answer
    }
}

async fn pass(gate: Gate) {
    assert!(with_scheduler(|scheduler| scheduler.waiting.insert(gate.clone())));
    let is_held = || with_scheduler(|scheduler| scheduler.waiting.contains(&gate));
    poll_fn(|_| if is_held() { Poll::Pending } else { Poll::Ready(()) }).await;
}
