//! Which of the backend's states an answer may come from. A broken promise panics.

use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::sync::Arc;

use super::TreeFs;
use super::tree::Tree;

/// The author of changes made behind every cache's back. Processes count from 1.
pub(super) const OUTSIDER: usize = 0;

pub(super) struct Model {
    pub backend: Arc<TreeFs>,
    /// The newest state that is older than every process, or than their `revalidate_after`.
    settled: Cell<usize>,
    /// Where the backend stood when each mutation began that others need not have heard of yet.
    unannounced: RefCell<Vec<usize>>,
}

/// The changes that a read had to know of when it began.
#[derive(Clone, Copy)]
pub(super) struct Duty {
    process: usize,
    latest: usize,
    announced: usize,
    settled: usize,
}

impl Duty {
    /// For an answer that is checked against the backend every time.
    pub fn to_know_all(self) -> Self {
        Self { settled: self.latest, ..self }
    }

    fn covers(self, state: usize, author: usize) -> bool {
        state <= self.settled
            || (state <= self.announced && author != OUTSIDER)
            || (state <= self.latest && author == self.process)
    }
}

impl Model {
    pub fn new(is_local: bool) -> Self {
        let backend = if is_local { TreeFs::local("model") } else { TreeFs::new("model") };
        Self { backend, settled: Cell::new(0), unannounced: RefCell::default() }
    }

    pub fn latest(&self) -> usize {
        self.backend.history.lock().unwrap().len() - 1
    }

    pub fn settle(&self, state: usize) {
        self.settled.set(self.settled.get().max(state));
    }

    /// Returns what to give to `announce`.
    pub fn begin_mutation(&self) -> usize {
        self.unannounced.borrow_mut().push(self.latest());
        self.latest()
    }

    pub fn announce(&self, began: usize) {
        let mut unannounced = self.unannounced.borrow_mut();
        let at = unannounced.iter().position(|&state| state == began).expect("it has begun");
        unannounced.swap_remove(at);
    }

    pub fn announce_all(&self) {
        self.unannounced.take();
    }

    pub fn begin_read(&self, process: usize) -> Duty {
        let latest = self.latest();
        let announced = self.unannounced.borrow().iter().copied().min().unwrap_or(latest);
        Duty { process, latest, announced, settled: self.settled.get() }
    }

    pub fn must_know_all(&self, process: usize) -> bool {
        let (duty, history) = (self.begin_read(process), self.backend.history.lock().unwrap());
        history.iter().enumerate().all(|(state, tree)| duty.covers(state, tree.author))
    }

    /// Returns the newest state that gives this answer. No change that
    /// the reader had to know of may have changed the answer since.
    pub fn check<T: PartialEq + Debug>(
        &self,
        duty: Duty,
        got: &T,
        ask: impl Fn(&Tree) -> T,
    ) -> usize {
        let history = self.backend.history.lock().unwrap();
        let mut answer = ask(&history[history.len() - 1]);
        for state in (0..history.len()).rev() {
            if answer == *got {
                return state;
            }
            let Some(earlier) = history[..state].last().map(&ask) else { break };
            if earlier != answer && duty.covers(state, history[state].author) {
                break;
            }
            answer = earlier;
        }
        panic!("stale or wrong: process {} got {got:?}, not {answer:?}", duty.process);
    }
}
