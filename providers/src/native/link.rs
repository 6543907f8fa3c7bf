//! The way to the service: it connects, puts a deadline on calls, and fails them at once while
//! the service is away.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_lite::FutureExt;
use tokio::sync::watch;

use super::pool::{Client, Pool};
use super::{Name, Profile, Result, Sdk, exit};
use crate::{ProviderError, SideRuntime};

const PROBE_INTERVAL: Duration = Duration::from_millis(250);
const MIN_PATIENCE: Duration = Duration::from_millis(500);
/// A client that is well takes up to 3 s to disconnect.
const CLOSE_PATIENCE: Duration = Duration::from_secs(8);

type Connect = Arc<dyn Fn() -> Result<Arc<dyn Sdk>> + Send + Sync>;

/// How the service is, or `None` until the first attempt to connect has ended.
type Health = watch::Sender<Option<Result<()>>>;

pub(super) struct Link {
    pool: Arc<Pool>,
    health: Health,
    deadline: Duration,
    runtime: SideRuntime,
}

impl Link {
    pub fn start(profile: &Profile, connect: Connect) -> io::Result<Self> {
        let runtime = SideRuntime::start("ragfs-probe")?;
        let pool = Arc::new(Pool::start(profile.name, profile.threads)?);
        let (health, deadline) = (Health::new(None), profile.deadline);
        runtime.handle().spawn(keep_probing(pool.clone(), connect, health.clone(), deadline));
        Ok(Self { pool, health, deadline, runtime })
    }

    /// Gives `call` the deadline, if the service is there.
    pub async fn in_time<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let call = async {
            let is_connecting = self.health.borrow().is_none();
            if is_connecting {
                _ = self.health.subscribe().wait_for(Option::is_some).await;
            }
            let health = self.health.borrow().clone();
            health.transpose()?;
            call.or(self.outage()).await
        };
        let expiry = async {
            self.runtime.sleep(self.deadline).await;
            Err(ProviderError::Timeout)
        };
        let began = Instant::now();
        call.or(expiry).await.inspect_err(|error| {
            // The SDK's own timeout may come just before ours, as any error.
            if began.elapsed() > self.deadline / 2 {
                report(&self.health, Err(error.clone()));
            }
        })
    }

    /// Ends a call that has begun, as soon as the service is known to be away.
    async fn outage<T>(&self) -> Result<T> {
        let mut health = self.health.subscribe();
        loop {
            let known = health.borrow_and_update().clone();
            known.transpose()?;
            _ = health.changed().await;
        }
    }

    /// Runs `work` on the pool. It belongs in [`in_time`](Self::in_time).
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<dyn Sdk>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.pool.run(|client| work(client.get().expect("a probe has succeeded"))).await
    }

    /// Whether the threads have ended.
    pub async fn close(&self) -> bool {
        self.health.send_replace(Some(Err(ProviderError::Closed)));
        let stopped = async {
            self.pool.stop().await;
            true
        };
        let expiry = async {
            self.runtime.sleep(CLOSE_PATIENCE).await;
            exit::guard();
            false
        };
        stopped.or(expiry).await
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if !is_closed(&self.health.borrow()) {
            exit::guard();
        }
    }
}

/// A probe queues as a call does, so that it passes only when a call would. There is one at a
/// time, so a hung SDK is given no more work.
async fn keep_probing(pool: Arc<Pool>, connect: Connect, health: Health, deadline: Duration) {
    while !is_closed(&health.borrow()) {
        let connect = connect.clone();
        let mut probe = pin!(pool.run(move |client| probe(client, &connect)));
        // A probe is a far smaller call than the deadline allows for, once there is a client.
        let is_well = matches!(*health.borrow(), Some(Ok(())));
        let patience =
            if is_well { (deadline / 10).max(MIN_PATIENCE).min(deadline) } else { deadline };
        let outcome = match tokio::time::timeout(patience, &mut probe).await {
            Ok(outcome) => outcome,
            Err(_) => {
                report(&health, Err(ProviderError::Timeout));
                probe.await
            }
        };
        report(&health, outcome);
        tokio::time::sleep(PROBE_INTERVAL).await;
    }
}

/// Asks for a key, since Mooncake's own health check misses a master that has just died.
fn probe(client: &Client, connect: &Connect) -> Result<()> {
    if client.get().is_none() {
        _ = client.set(connect()?);
    }
    client.wait().get(&[Name::of(b"ragfs:probe")]).map(drop)
}

fn report(health: &Health, outcome: Result<()>) {
    health.send_if_modified(|known| {
        !is_closed(known) && known.replace(outcome.clone()) != Some(outcome)
    });
}

fn is_closed(health: &Option<Result<()>>) -> bool {
    matches!(health, Some(Err(ProviderError::Closed)))
}
