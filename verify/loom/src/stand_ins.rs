//! What the product's files take from the system and from tokio, made the same in every schedule.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::time::Duration;
use std::{convert, io};

use futures_lite::future::Boxed;
use ragfs_core::Millis;

thread_local! {
    static NOW: Cell<Millis> = const { Cell::new(0) };
    static DRAWS: Cell<u64> = const { Cell::new(0) };
    static TIMEOUTS: Cell<u32> = const { Cell::new(0) };
    static TASKS: RefCell<Vec<Boxed<()>>> = const { RefCell::new(Vec::new()) };
}

pub fn reset() {
    NOW.set(0);
    DRAWS.set(0);
    TIMEOUTS.set(0);
    assert!(TASKS.with_borrow(Vec::is_empty), "the model must run the tasks that were spawned");
}

/// The store's clock, which stands still by itself.
pub fn now() -> Millis {
    NOW.get()
}

pub fn advance(by: Millis) {
    NOW.set(NOW.get() + by);
}

/// The filesystem's clock, which never gives one time twice.
pub fn uptime() -> Millis {
    advance(1);
    now()
}

pub fn u64() -> Result<u64, convert::Infallible> {
    DRAWS.set(DRAWS.get() + 1);
    Ok(xxhash_rust::xxh3::xxh3_64(&DRAWS.get().to_le_bytes()))
}

pub struct SideRuntime;

impl SideRuntime {
    pub fn start(_: &str) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn handle(&self) -> &Self {
        self
    }

    /// A short pause ends at once. No deadline ever passes, so a lost wake-up is a deadlock.
    pub fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + use<> {
        let is_deadline = duration >= Duration::from_secs(1);
        async move {
            if is_deadline {
                pending().await
            }
        }
    }

    pub fn spawn(&self, task: Boxed<()>) {
        TASKS.with_borrow_mut(|tasks| tasks.push(task));
    }

    /// Runs what has been spawned, on the caller's thread.
    pub fn run_tasks() {
        while let Some(task) = TASKS.with_borrow_mut(Vec::pop) {
            loom::future::block_on(task);
        }
    }
}

pub mod sync {
    /// Loom doesn't see it, so no model has two reads that make tokens at once.
    pub use futures_util::lock::Mutex;
}

/// Loom's own `unpark` also wakes a thread that waits for a lock.
pub mod thread {
    use std::rc::Rc;
    use std::time::Duration;

    use loom::sync::Notify;

    use super::TIMEOUTS;

    #[derive(Clone)]
    pub struct Thread(Rc<Notify>);

    loom::thread_local!(static CURRENT: Thread = Thread(Rc::new(Notify::new())));

    impl Thread {
        pub fn unpark(&self) {
            self.0.notify();
        }
    }

    pub fn current() -> Thread {
        CURRENT.with(Thread::clone)
    }

    pub fn park() {
        current().0.wait();
    }

    /// Lets the next so many sleeps run out. The rest need a wake-up.
    pub fn allow_timeouts(count: u32) {
        TIMEOUTS.set(count);
    }

    pub fn park_timeout(limit: Duration) {
        let Some(left) = TIMEOUTS.get().checked_sub(1) else { return park() };
        TIMEOUTS.set(left);
        super::advance(limit.as_millis() as u64);
    }
}
