//! Runs tasks in a random order. One that waits runs again only when it is
//! woken, so a lost wake-up shows as a hang.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Waker};

use futures_lite::future::yield_now;
use ragfs_core::Millis;

use super::Machine;

const MAX_LOGS: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Wait {
    #[default]
    Turn,
    Until(Millis),
    /// For `wake_writers`, after the count of them given.
    Writers {
        log: usize,
        seen: u64,
    },
    /// For `wake_flusher`, or a time.
    Flusher {
        log: usize,
        until: Option<Millis>,
    },
}

/// What passes between the tasks, the platform and the scheduler.
#[derive(Default)]
pub(super) struct Waits {
    /// What the task being polled stopped for.
    current: Cell<Wait>,
    writer_wakes: [Cell<u64>; MAX_LOGS],
    flusher_woken: [Cell<bool>; MAX_LOGS],
}

impl Waits {
    pub async fn wait(&self, wait: Wait) {
        self.current.set(wait);
        yield_now().await;
        if let Wait::Flusher { log, .. } = wait {
            self.flusher_woken[log].set(false);
        }
    }

    pub async fn for_writers_wake(&self, log: usize) {
        self.wait(Wait::Writers { log, seen: self.writer_wakes[log].get() }).await;
    }

    pub fn wake_writers(&self, log: usize) {
        self.writer_wakes[log].update(|count| count + 1);
    }

    pub fn wake_flusher(&self, log: usize) {
        self.flusher_woken[log].set(true);
    }

    /// When the wait ends, unless a wake-up comes first.
    fn ends_at(&self, wait: Wait) -> Option<Millis> {
        match wait {
            Wait::Turn => Some(0),
            Wait::Until(time) => Some(time),
            Wait::Writers { log, seen } => (self.writer_wakes[log].get() > seen).then_some(0),
            Wait::Flusher { log, .. } if self.flusher_woken[log].get() => Some(0),
            Wait::Flusher { until, .. } => until,
        }
    }
}

struct Task<'a> {
    future: Pin<Box<dyn Future<Output = ()> + 'a>>,
    wait: Wait,
    /// Some tasks are much slower than others.
    speed: u64,
}

pub(super) struct Scheduler<'a> {
    machine: &'a Machine,
    tasks: Vec<Task<'a>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, tasks: Vec::new() }
    }

    pub fn spawn(&mut self, future: impl Future<Output = ()> + 'a) {
        let speed = 1 << self.machine.below(4);
        self.tasks.push(Task { future: Box::pin(future), wait: Wait::Turn, speed });
    }

    /// Runs until `is_done`, the last task's end, or the process's death.
    pub fn run(&mut self, is_done: impl Fn() -> bool) {
        for _ in 0..20_000_000 {
            if is_done() || self.tasks.is_empty() || self.machine.is_dead() {
                return;
            }
            self.step();
        }
        panic!("livelock: the tasks run on and on");
    }

    fn step(&mut self) {
        let (machine, waits) = (self.machine, &self.machine.waits);
        let next = self.tasks.iter().filter_map(|task| waits.ends_at(task.wait)).min();
        let next = next.expect("hang: every task waits, and nothing will wake one");
        machine.advance(next.saturating_sub(machine.elapsed()).max(machine.chance(0.02).into()));

        let weight = |task: &Task| {
            let is_ready = waits.ends_at(task.wait).is_some_and(|at| at <= machine.elapsed());
            task.speed * u64::from(is_ready)
        };
        let mut lot = machine.below(self.tasks.iter().map(weight).sum());
        let mut chosen = 0;
        while let Some(rest) = lot.checked_sub(weight(&self.tasks[chosen])) {
            (lot, chosen) = (rest, chosen + 1);
        }
        let task = &mut self.tasks[chosen];
        if task.future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
            self.tasks.swap_remove(chosen);
        } else {
            task.wait = waits.current.take();
        }
    }
}

/// Runs one task alone. `None` means that the process died.
pub(super) fn run_alone<T>(machine: &Machine, future: impl Future<Output = T>) -> Option<T> {
    let output = Cell::new(None);
    let mut scheduler = Scheduler::new(machine);
    scheduler.spawn(async { output.set(Some(future.await)) });
    scheduler.run(|| false);
    output.take().filter(|_| !machine.is_dead())
}
