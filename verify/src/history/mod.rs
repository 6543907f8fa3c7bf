//! What concurrent clients asked of real servers and were told, and whether that can be right.

mod register;
mod session;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub use self::register::{Register, Time};
pub use self::session::{Mix, Op, Session};
use crate::harness::value;

/// The server counts whole milliseconds, on a clock of its own.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// The history of some keys, by number. What is wrong panics.
pub struct History {
    keys: Vec<Mutex<Key>>,
    began: Instant,
    hits: AtomicU64,
    failures: AtomicU64,
}

#[derive(Default)]
struct Key {
    register: Register,
    /// For each write, what it put, unless it is a delete or was refused.
    values: Vec<Option<Put>>,
    last_acknowledged: Option<Time>,
}

struct Put {
    len: usize,
    ttl: Option<Duration>,
    expired: Option<Time>,
}

/// A write that has begun. If it is dropped, its outcome is unknown.
pub struct Write {
    key: usize,
    number: usize,
    /// What to send. It names its key and its write, and the rest follows from those.
    pub value: Vec<u8>,
}

/// The answer to a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It has taken effect.
    Done,
    /// It has changed nothing.
    Refused,
    /// It may have taken effect.
    Failed,
}

impl History {
    /// Of keys that have no value yet.
    pub fn new(keys: usize) -> Self {
        let keys = (0..keys).map(|_| Mutex::default()).collect();
        Self { keys, began: Instant::now(), hits: 0.into(), failures: 0.into() }
    }

    /// A key's name.
    pub fn name(key: usize) -> String {
        format!("history-{key}")
    }

    /// How many keys there are.
    pub fn keys(&self) -> usize {
        self.keys.len()
    }

    /// The time, as this counts it.
    pub fn now(&self) -> Time {
        self.began.elapsed().as_nanos() as Time
    }

    /// Before a put is sent.
    pub fn begin_put(&self, key: usize, len: usize, ttl: Option<Duration>) -> Write {
        let mut state = self.key(key);
        let number = state.register.begin_write(self.now());
        let value = value(&format!("{key} {number}"), len);
        state.values.push(Some(Put { len: value.len(), ttl, expired: None }));
        Write { key, number, value }
    }

    /// Before a delete is sent.
    pub fn begin_delete(&self, key: usize) -> Write {
        let mut state = self.key(key);
        state.values.push(None);
        Write { key, number: state.register.begin_write(self.now()), value: Vec::new() }
    }

    /// After a write is answered.
    pub fn end(&self, Write { key, number, .. }: Write, outcome: Outcome) {
        let (now, mut state) = (self.now(), self.key(key));
        self.failures.fetch_add((outcome != Outcome::Done).into(), Relaxed);
        match outcome {
            Outcome::Done => {
                state.register.acknowledge(number, now);
                state.last_acknowledged = Some(now);
                if let Some(put) = &mut state.values[number] {
                    put.expired = put.ttl.map(|ttl| now + (ttl + CLOCK_SLACK).as_nanos() as Time);
                }
            }
            Outcome::Refused => state.values[number] = None,
            Outcome::Failed => {}
        }
    }

    /// After a read that was sent no sooner than `began` has returned these bytes.
    pub fn hit(&self, key: usize, began: Time, bytes: &[u8]) {
        let ended = self.now();
        let name = String::from_utf8_lossy(&bytes[..bytes.len().min(40)]);
        let number = name.strip_prefix(&format!("{key} ")).and_then(|rest| rest.split_once(';'));
        let number = number.and_then(|(number, _)| number.parse::<usize>().ok());
        let number = number.unwrap_or_else(|| panic!("key {key} gave foreign bytes: {name:?}"));
        let (len, expired) = {
            let mut state = self.key(key);
            let Some(&Some(Put { len, expired, .. })) = state.values.get(number) else {
                panic!("key {key} gave write {number}, which was refused or never made");
            };
            state.register.read(number, began, ended);
            (len, expired)
        };
        assert!(bytes == value(&format!("{key} {number}"), len), "key {key} gave wrong bytes");
        assert!(expired.is_none_or(|time| began < time), "key {key} gave an expired value");
        self.hits.fetch_add(1, Relaxed);
    }

    /// How many reads have hit.
    pub fn hits(&self) -> u64 {
        self.hits.load(Relaxed)
    }

    /// How many writes have been answered with an error.
    pub fn failures(&self) -> u64 {
        self.failures.load(Relaxed)
    }

    /// Whether every key has had a write acknowledged since then.
    pub fn all_were_written_since(&self, time: Time) -> bool {
        (0..self.keys()).all(|key| self.key(key).last_acknowledged > Some(time))
    }

    /// Requires that all so far is linearizable.
    pub fn check(&self) {
        for key in 0..self.keys() {
            self.key(key).register.check().unwrap_or_else(|fault| panic!("key {key}: {fault}"));
        }
    }

    fn key(&self, key: usize) -> MutexGuard<'_, Key> {
        self.keys[key].lock().expect("no other client has found a fault")
    }
}
