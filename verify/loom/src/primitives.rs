//! Loom's locks and threads, in the shapes that the models need.
//!
//! Loom runs all of its threads on one of the system's, and switches only inside its own calls.

#![expect(unsafe_code, reason = "`RawMutex`, `RawRwLock` and `Send` are unsafe traits")]

use std::cell::{Cell, OnceCell, RefCell};

use loom::sync::{MutexGuard, RwLockReadGuard, RwLockWriteGuard};
use loom::thread::{Builder, JoinHandle};

/// In words. Loom's default is too little for the filesystem's futures.
const STACK_SIZE: usize = 1 << 15;

pub type Mutex<T> = lock_api::Mutex<RawMutex, T>;

pub struct RawMutex {
    held: Cell<Option<MutexGuard<'static, ()>>>,
    /// Made at first use, as loom's can't be a constant.
    mutex: OnceCell<loom::sync::Mutex<()>>,
}

// SAFETY: only one thread of the system uses it.
unsafe impl Send for RawMutex {}
// SAFETY: likewise.
unsafe impl Sync for RawMutex {}

// SAFETY: loom's mutex is held from `lock` to `unlock`.
unsafe impl lock_api::RawMutex for RawMutex {
    const INIT: Self = Self { held: Cell::new(None), mutex: OnceCell::new() };

    type GuardMarker = lock_api::GuardNoSend;

    fn lock(&self) {
        let guard = self.mutex.get_or_init(Default::default).lock().unwrap();
        // SAFETY: the caller's guard borrows `self` until `unlock` has dropped this one.
        self.held
            .set(Some(unsafe { std::mem::transmute::<MutexGuard<()>, MutexGuard<()>>(guard) }));
    }

    fn try_lock(&self) -> bool {
        unreachable!("the product never tries a lock")
    }

    unsafe fn unlock(&self) {
        self.held.take();
    }
}

/// Loom's read guards are all alike, so any reader may drop any of them.
pub struct RawRwLock {
    readers: RefCell<Vec<RwLockReadGuard<'static, ()>>>,
    writer: Cell<Option<RwLockWriteGuard<'static, ()>>>,
    lock: OnceCell<loom::sync::RwLock<()>>,
}

impl RawRwLock {
    fn get(&self) -> &'static loom::sync::RwLock<()> {
        // SAFETY: the caller's guard borrows `self` until an unlock has dropped loom's guard.
        unsafe { &*std::ptr::from_ref(self.lock.get_or_init(Default::default)) }
    }
}

// SAFETY: loom's lock is held from each lock to its unlock.
unsafe impl lock_api::RawRwLock for RawRwLock {
    const INIT: Self =
        Self { readers: RefCell::new(Vec::new()), writer: Cell::new(None), lock: OnceCell::new() };

    type GuardMarker = lock_api::GuardNoSend;

    fn lock_shared(&self) {
        let guard = self.get().read().unwrap();
        self.readers.borrow_mut().push(guard);
    }

    unsafe fn unlock_shared(&self) {
        let guard = self.readers.borrow_mut().pop();
        drop(guard);
    }

    fn lock_exclusive(&self) {
        self.writer.set(Some(self.get().write().unwrap()));
    }

    unsafe fn unlock_exclusive(&self) {
        self.writer.take();
    }

    fn try_lock_shared(&self) -> bool {
        unreachable!("the product never tries a lock")
    }

    fn try_lock_exclusive(&self) -> bool {
        unreachable!("the product never tries a lock")
    }
}

/// Starts a thread, which may share what isn't `Send`.
pub fn spawn(work: impl FnOnce() + 'static) -> JoinHandle<()> {
    struct Local(Box<dyn FnOnce()>);
    // SAFETY: it stays on this thread of the system.
    unsafe impl Send for Local {}

    let work = Local(Box::new(work));
    Builder::new().stack_size(STACK_SIZE).spawn(move || ({ work }.0)()).unwrap()
}

/// Something that threads share outside the process. It orders no memory.
#[derive(Default)]
pub struct Shared(loom::sync::atomic::AtomicUsize);

impl Shared {
    /// Has loom try the other threads' touches before and after this one.
    pub fn touch(&self) {
        self.0.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    }
}
