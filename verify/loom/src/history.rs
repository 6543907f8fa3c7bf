//! What was asked and answered, and whether one order of it all explains that.

use std::cell::{Cell, RefCell};

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::atomic::fence;

/// A value, or none.
pub type Value = Option<String>;

#[derive(Clone, Debug)]
pub enum Event {
    Set(Value),
    Got(Value),
}

#[derive(Clone, Debug)]
struct Call {
    key: &'static str,
    event: Event,
    began: u64,
    ended: u64,
}

#[derive(Default)]
pub struct History {
    clock: Cell<u64>,
    calls: RefCell<Vec<Call>>,
}

impl History {
    /// A thread that asks later sees all that this one has done, as if it had been told.
    pub fn now(&self) -> u64 {
        fence(SeqCst);
        self.clock.replace(self.clock.get() + 1)
    }

    /// Records a call that ends now.
    pub fn end(&self, key: &'static str, began: u64, event: Event) {
        self.record(key, began, self.now(), event);
    }

    pub fn record(&self, key: &'static str, began: u64, ended: u64, event: Event) {
        self.calls.borrow_mut().push(Call { key, event, began, ended });
    }

    pub fn keys(&self) -> Vec<&'static str> {
        let mut keys: Vec<_> = self.calls.borrow().iter().map(|call| call.key).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Asserts that each call can have taken effect at one moment between its start and its end.
    pub fn check(&self) {
        let calls = self.calls.borrow();
        for key in self.keys() {
            let calls: Vec<_> = calls.iter().filter(|call| call.key == key).collect();
            assert!(can_follow(&None, &calls), "not linearizable: {calls:?}");
        }
    }
}

fn can_follow(value: &Value, calls: &[&Call]) -> bool {
    let Some(first_end) = calls.iter().map(|call| call.ended).min() else { return true };
    (0..calls.len()).filter(|&next| calls[next].began <= first_end).any(|next| {
        let rest = [&calls[..next], &calls[next + 1..]].concat();
        match &calls[next].event {
            Event::Set(value) => can_follow(value, &rest),
            Event::Got(got) => got == value && can_follow(value, &rest),
        }
    })
}
