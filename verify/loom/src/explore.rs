//! Running a model under each of its schedules.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use crate::primitives::spawn;
use crate::stand_ins;

thread_local! {
    static SCHEDULES: Cell<u64> = const { Cell::new(0) };
    static REACHED: RefCell<BTreeSet<&'static str>> = const { RefCell::new(BTreeSet::new()) };
}

/// Runs `model` under every schedule. Each of `cases` must be reached in some.
pub fn explore(cases: &[&str], model: impl Fn() + Copy + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.max_branches = 10_000;
    builder.check(move || {
        SCHEDULES.set(SCHEDULES.get() + 1);
        stand_ins::reset();
        spawn(model).join().unwrap();
    });
    let (schedules, reached) = (SCHEDULES.take(), REACHED.take());
    println!("{}: {schedules} schedules", std::thread::current().name().unwrap_or_default());
    assert!(schedules > 1, "loom saw nothing that the threads share");
    assert!(cases.iter().all(|case| reached.contains(case)), "of {cases:?}, only {reached:?}");
}

/// Notes that this schedule has got to a case that its model is about.
pub fn reach_if(is_so: bool, case: &'static str) {
    REACHED.with_borrow_mut(|reached| reached.extend(is_so.then_some(case)));
}

/// Runs each on a thread of its own. What follows is only for checking, and has one schedule.
pub fn race<T: 'static>(shared: &Rc<T>, threads: &[fn(&T)]) {
    let start = |&thread: &fn(&T)| {
        let shared = shared.clone();
        spawn(move || thread(&shared))
    };
    let others: Vec<_> = threads[1..].iter().map(start).collect();
    threads[0](shared);
    others.into_iter().for_each(|other| other.join().unwrap());
    loom::stop_exploring();
}
