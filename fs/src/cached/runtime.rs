//! The cache's clock, timers, tasks and randomness, so that a simulator can supply its own.

use std::time::Duration;

use futures_lite::future::Boxed;
use ragfs_core::Millis;
use ragfs_providers::SideRuntime;

/// All that a cache takes from the outside world, besides its backend and provider.
pub trait Runtime: Send + Sync {
    /// A clock that nobody sets, and that goes on while the machine sleeps.
    fn now(&self) -> Millis;

    /// Bits that no other process draws.
    fn random(&self) -> u64;

    /// A timer that any executor can wait for.
    fn sleep(&self, duration: Duration) -> Boxed<()>;

    /// Runs a task to its end, with nobody waiting for it.
    fn spawn(&self, task: Boxed<()>);
}

impl Runtime for SideRuntime {
    fn now(&self) -> Millis {
        ragfs_host::uptime()
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the system has randomness")
    }

    fn sleep(&self, duration: Duration) -> Boxed<()> {
        Box::pin(SideRuntime::sleep(self, duration))
    }

    fn spawn(&self, task: Boxed<()>) {
        self.handle().spawn(task);
    }
}
