use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use super::*;

type Lock<T> = lock_api::RwLock<BiasedLock, T>;

fn biased<T>(value: T) -> Box<Lock<T>> {
    let lock = Box::new(Lock::new(value));
    (0..BIASED).for_each(|_| drop(lock.read()));
    lock
}

#[test]
fn a_writer_waits_for_a_reader_that_came_by_its_slot() {
    let (lock, has_left) = (biased(()), AtomicBool::new(false));
    thread::scope(|scope| {
        let reading = lock.read();
        scope.spawn(|| assert!((lock.write(), has_left.load(SeqCst)).1));
        thread::sleep(Duration::from_millis(50));
        has_left.store(true, SeqCst);
        drop(reading);
    });
}

#[test]
fn a_thread_can_read_under_two_locks_and_leave_them_in_either_order() {
    for is_outer_first in [false, true] {
        let locks = [biased(0), biased(0)];
        let mut guards = locks.each_ref().map(|lock| lock.read());
        if !is_outer_first {
            guards.reverse();
        }
        drop(guards);
        assert!(locks.iter().all(|lock| *lock.write() == 0));
    }
}

/// There are more threads than slots, and writes are rare enough for the bias to come and go.
#[test]
fn no_reader_sees_half_of_a_write() {
    const THREADS: u64 = 80;
    const WRITES: u64 = 300;
    let lock = Lock::new([0_u64; 64]);
    let work = || {
        for _ in 0..WRITES {
            for _ in 0..4 * BIASED {
                let words = lock.read();
                assert!(words.iter().all(|word| std::hint::black_box(*word) == words[0]));
            }
            lock.write().iter_mut().for_each(|word| *std::hint::black_box(word) += 1);
        }
    };
    thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(lock.into_inner(), [THREADS * WRITES; 64]);
}
