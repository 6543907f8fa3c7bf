//! The host's stripe lock, and what its source needs in place of `std`'s statics.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, SeqCst};

use loom::cell::UnsafeCell;
use loom::sync::atomic;

use crate::BiasedLock;
use crate::explore::{explore, race};
use crate::primitives::spawn;

type Lock = lock_api::RwLock<BiasedLock, UnsafeCell<()>>;

/// Loom fails a schedule in which a read and a write of the cell have nothing to order them.
fn read(lock: &Lock) {
    lock.read().with(|_| ());
}

fn write(lock: &Lock) {
    lock.write().with_mut(|_| ());
}

fn biased() -> Rc<Lock> {
    ATOMICS.take();
    let lock = Rc::new(Lock::default());
    // Two threads, so that every atomic exists before the race.
    let other = lock.clone();
    spawn(move || (0..2).for_each(|_| read(&other))).join().unwrap();
    read(&lock);
    lock
}

#[test]
fn a_writer_against_readers_that_may_share_a_slot() {
    explore(&[], || race(&biased(), &[read, write, read]));
}

#[test]
fn the_bias_ends_and_returns_under_a_reader() {
    let write_and_bias = |lock: &Lock| {
        write(lock);
        read(lock);
        write(lock);
    };
    explore(&[], move || {
        race(&biased(), &[write_and_bias, |lock| (0..2).for_each(|_| read(lock))])
    });
}

std::thread_local! {
    static ATOMICS: RefCell<BTreeMap<usize, Rc<atomic::AtomicUsize>>> = RefCell::default();
}

/// One that can be a constant, and starts afresh in each schedule. Loom has no `SeqCst` but in
/// fences, so those stand for it.
pub struct AtomicUsize(usize);

impl AtomicUsize {
    pub const fn new(value: usize) -> Self {
        Self(value)
    }

    fn with<T>(&self, order: Ordering, access: impl FnOnce(&atomic::AtomicUsize) -> T) -> T {
        let (address, new) = (std::ptr::from_ref(self).addr(), || Rc::new(self.0.into()));
        let outcome =
            access(&ATOMICS.with_borrow_mut(|all| all.entry(address).or_insert_with(new).clone()));
        if order == SeqCst {
            atomic::fence(SeqCst);
        }
        outcome
    }

    pub fn load(&self, order: Ordering) -> usize {
        self.with(Ordering::Relaxed, |it| it.load(order))
    }

    pub fn store(&self, value: usize, order: Ordering) {
        self.with(order, |it| it.store(value, order));
    }

    pub fn fetch_add(&self, value: usize, order: Ordering) -> usize {
        self.with(order, |it| it.fetch_add(value, order))
    }

    pub fn compare_exchange(
        &self,
        old: usize,
        new: usize,
        order: Ordering,
        failure: Ordering,
    ) -> Result<usize, usize> {
        self.with(order, |it| it.compare_exchange(old, new, order, failure))
    }
}

pub fn pause(_tries: u64) {
    loom::thread::yield_now();
}

macro_rules! per_thread {
    (static $name:ident: $kind:ty = const $value:block;) => {
        loom::thread_local!(static $name: $kind = $value);
    };
}
pub(crate) use per_thread;
