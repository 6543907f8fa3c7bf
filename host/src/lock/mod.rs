//! The stripes' lock, whose readers write no memory in common while nobody changes the stripe.
//!
//! It is a mutex until many reads in a row have biased it. A reader then only names the lock in its
//! own thread's slot. A writer takes the mutex, ends the bias, and waits until no slot names the
//! lock. This is BRAVO (Dice and Kogan, 2019), with a count of reads in place of its timer.

#![expect(unsafe_code, reason = "`RawRwLock` is an unsafe trait")]

mod slots;
#[cfg(all(test, not(loom)))]
mod tests;

#[cfg(not(loom))]
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use lock_api::{GuardNoSend, RawMutex as _, RawRwLock};
use parking_lot::RawMutex;

pub(crate) use self::slots::thread_number;
#[cfg(loom)]
use crate::AtomicUsize;

/// Enough reads to pay for the next writer's look at every slot.
const BIASED: usize = if cfg!(loom) { 1 } else { 64 };

pub(crate) struct BiasedLock {
    mutex: RawMutex,
    /// The reads since the last write, up to `BIASED`. It changes only under the mutex.
    reads: AtomicUsize,
}

impl BiasedLock {
    fn name(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline]
    fn read_by_slot(&self) -> bool {
        if self.reads.load(Relaxed) != BIASED || !slots::enter(self.name()) {
            return false;
        }
        // Either this sees the bias end, or the writer that ends it sees the slot.
        let is_biased = self.reads.load(SeqCst) == BIASED;
        if !is_biased {
            slots::leave(self.name());
        }
        is_biased
    }
}

// SAFETY: a writer has the mutex, which keeps out writers and the readers that take it, and it
// waits for all the readers that came by a slot. No more come until it has let go.
unsafe impl RawRwLock for BiasedLock {
    const INIT: Self = Self { mutex: RawMutex::INIT, reads: AtomicUsize::new(0) };

    type GuardMarker = GuardNoSend;

    #[inline]
    fn lock_shared(&self) {
        if !self.read_by_slot() {
            self.mutex.lock();
            self.reads.store(BIASED.min(self.reads.load(Relaxed) + 1), Release);
        }
    }

    #[inline]
    unsafe fn unlock_shared(&self) {
        if !slots::leave(self.name()) {
            // SAFETY: this thread has the lock, and not by its slot.
            unsafe { self.mutex.unlock() }
        }
    }

    #[inline]
    fn lock_exclusive(&self) {
        self.mutex.lock();
        if self.reads.load(Relaxed) == BIASED {
            self.reads.store(0, SeqCst);
            slots::wait_until_left(self.name());
        } else {
            self.reads.store(0, Relaxed);
        }
    }

    #[inline]
    unsafe fn unlock_exclusive(&self) {
        // SAFETY: a writer has the mutex.
        unsafe { self.mutex.unlock() }
    }

    // The core never tries a lock, and a try may always fail.
    fn try_lock_shared(&self) -> bool {
        false
    }

    fn try_lock_exclusive(&self) -> bool {
        false
    }
}
