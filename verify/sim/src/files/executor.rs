//! Runs the tasks that have been woken in a random order, on a clock that skips every wait.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_lite::future::Boxed;
use ragfs_core::Millis;
use ragfs_fs::Runtime;

pub(super) type Task<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

#[derive(Clone)]
pub(super) struct Executor(Arc<Mutex<State>>);

struct State {
    rng: fastrand::Rng,
    now: Millis,
    timers: BTreeMap<Millis, Vec<Waker>>,
    spawned: Vec<Boxed<()>>,
}

struct IsWoken(AtomicBool);

impl Wake for IsWoken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Executor {
    pub fn new(seed: u64) -> Self {
        let (now, timers, spawned) = Default::default();
        let state = State { rng: fastrand::Rng::with_seed(seed), now, timers, spawned };
        Self(Arc::new(state.into()))
    }

    /// Runs the tasks, and all that they spawn. Any that are left after `turns` are killed.
    /// Returns whether there were none.
    pub fn run(&self, mut new: Vec<Task>, turns: u64) -> bool {
        let mut tasks = Vec::new();
        for _ in 0..turns {
            new.extend(self.take_spawned().into_iter().map(|task| task as Task));
            for task in new.drain(..) {
                // Some tasks are much slower than others.
                let speed = 1 << self.state().rng.u32(..4);
                tasks.push((task, Arc::new(IsWoken(true.into())), speed));
            }
            if tasks.is_empty() {
                return true;
            }
            let mut state = self.state();
            let woken = tasks.iter().enumerate().filter(|(_, (_, woken, _))| woken.0.load(Relaxed));
            let chosen = woken.min_by_key(|(_, (.., speed))| state.rng.u32(..) / speed);
            let Some((chosen, _)) = chosen else {
                state.skip_to_next_timer();
                continue;
            };
            state.tick();
            drop(state);
            let (task, is_woken, _) = &mut tasks[chosen];
            is_woken.0.store(false, Relaxed);
            if task.as_mut().poll(&mut Context::from_waker(&is_woken.clone().into())).is_ready() {
                drop(tasks.swap_remove(chosen));
            }
        }
        // A mutation whose caller goes spawns the rest of itself.
        drop(tasks);
        drop(self.take_spawned());
        false
    }

    fn take_spawned(&self) -> Vec<Boxed<()>> {
        mem::take(&mut self.state().spawned)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl State {
    fn tick(&mut self) {
        if self.rng.u8(..50) == 0 {
            self.move_to(self.now + 1);
        }
    }

    fn skip_to_next_timer(&mut self) {
        let next = self.timers.keys().next();
        self.move_to(*next.expect("hang: every task waits, and nothing will wake one"));
    }

    fn move_to(&mut self, time: Millis) {
        self.now = time;
        self.timers.remove(&time).into_iter().flatten().for_each(Waker::wake);
    }
}

impl Runtime for Executor {
    fn now(&self) -> Millis {
        self.state().now
    }

    fn random(&self) -> u64 {
        self.state().rng.u64(..)
    }

    fn sleep(&self, duration: Duration) -> Boxed<()> {
        let (executor, until) = (self.clone(), self.now() + duration.as_millis() as Millis);
        Box::pin(poll_fn(move |cx| {
            let mut state = executor.state();
            if until <= state.now {
                return Poll::Ready(());
            }
            let wakers = state.timers.entry(until).or_default();
            if !wakers.iter().any(|waker| waker.will_wake(cx.waker())) {
                wakers.push(cx.waker().clone());
            }
            Poll::Pending
        }))
    }

    fn spawn(&self, task: Boxed<()>) {
        self.state().spawned.push(task);
    }
}
