//! Where each thread says which lock it is reading under.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
#[cfg(not(loom))]
use std::thread_local as per_thread;

use super::AtomicUsize;
#[cfg(loom)]
use crate::{pause, per_thread};

/// Threads beyond these share slots. One that finds its slot in use takes the mutex.
const COUNT: usize = if cfg!(loom) { 2 } else { 64 };
const FREE: usize = 0;

#[repr(align(128))]
struct Slot(AtomicUsize);

static SLOTS: [Slot; COUNT] = [const { Slot(AtomicUsize::new(FREE)) }; COUNT];
/// The threads that have been numbered.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// It has no destructor, so it still works while a thread or the process ends.
struct Local {
    /// Counts from 1, once it has been asked for.
    number: Cell<usize>,
    /// What this thread, and not another with the same slot, has put there.
    entered: Cell<usize>,
}

per_thread! {
    static LOCAL: Local = const { Local { number: Cell::new(0), entered: Cell::new(FREE) } };
}

impl Local {
    #[inline]
    fn number(&self) -> usize {
        if self.number.get() == 0 {
            self.number.set(THREADS.fetch_add(1, SeqCst) + 1);
        }
        self.number.get() - 1
    }

    #[inline]
    fn slot(&self) -> &'static AtomicUsize {
        &SLOTS[self.number() % COUNT].0
    }
}

/// Threads count from 0, in the order that they first ask.
#[inline]
pub(crate) fn thread_number() -> usize {
    LOCAL.with(Local::number)
}

/// Names `lock` in this thread's slot, if that is free.
#[inline]
pub(super) fn enter(lock: usize) -> bool {
    LOCAL.with(|local| {
        let is_ours = local.slot().compare_exchange(FREE, lock, SeqCst, Relaxed).is_ok();
        if is_ours {
            local.entered.set(lock);
        }
        is_ours
    })
}

/// Frees this thread's slot, if it named `lock` there.
#[inline]
pub(super) fn leave(lock: usize) -> bool {
    LOCAL.with(|local| {
        let is_ours = local.entered.get() == lock;
        if is_ours {
            local.entered.set(FREE);
            local.slot().store(FREE, Release);
        }
        is_ours
    })
}

#[cold]
pub(super) fn wait_until_left(lock: usize) {
    for slot in SLOTS.iter().take(THREADS.load(SeqCst)) {
        (0..).take_while(|_| slot.0.load(SeqCst) == lock).for_each(pause);
    }
}

/// A reader stays for one copy at most, so a long wait means that it needs this core.
#[cfg(not(loom))]
fn pause(tries: u64) {
    match tries {
        ..32 => std::hint::spin_loop(),
        32..64 => std::thread::yield_now(),
        _ => std::thread::sleep(std::time::Duration::from_micros(50)),
    }
}
