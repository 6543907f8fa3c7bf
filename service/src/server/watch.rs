//! Ends connections that stall or idle, with one timer a worker rather than one a request.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;
use std::task::Waker;
use std::time::{Duration, Instant};

use slab::Slab;

pub(super) const TICK: Duration = Duration::from_millis(500);
/// A longer gap between ticks means that the thread was held up.
const LATE_TICK: Duration = Duration::from_millis(750);
/// How long a connection may take to send its next request's headers. Over the
/// 90 s that common clients keep one, so that they close first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// All the connections of one worker.
pub(super) struct Watcher {
    watches: RefCell<Slab<Rc<Watch>>>,
    stall_timeout: Duration,
    last_tick: Cell<Instant>,
    /// The ticks to go until what queued during a hold-up has surely been read.
    ticks_behind: Cell<u8>,
    is_draining: Cell<bool>,
}

/// What the watcher and one connection tell each other.
#[derive(Default)]
pub(crate) struct Watch {
    /// The ticks since the connection last got anywhere.
    quiet_ticks: Cell<u32>,
    /// A request is being handled, under deadlines of its own.
    is_handling: Cell<bool>,
    /// A reply is coming in pieces, under its source's deadlines.
    is_streaming: Cell<bool>,
    /// The client is not taking its reply.
    is_blocked: Cell<bool>,
    has_timed_out: Cell<bool>,
    is_draining: Cell<bool>,
    task: Cell<Option<Waker>>,
}

/// A connection's watch, for as long as it lives.
pub(super) struct Registered<'a> {
    watcher: &'a Watcher,
    key: usize,
    watch: Rc<Watch>,
}

/// Marks a reply that is coming in pieces, until it is dropped.
pub(crate) struct Streaming(Rc<Watch>);

impl Watcher {
    pub fn new(stall_timeout: Duration) -> Self {
        Self {
            watches: RefCell::default(),
            stall_timeout,
            last_tick: Instant::now().into(),
            ticks_behind: 0.into(),
            is_draining: false.into(),
        }
    }

    pub fn watch(&self) -> Registered<'_> {
        let watch = Rc::new(Watch { is_draining: self.is_draining.clone(), ..Watch::default() });
        Registered { watcher: self, key: self.watches.borrow_mut().insert(watch.clone()), watch }
    }

    pub fn is_catching_up(&self, now: Instant) -> bool {
        self.ticks_behind.get() > 0 || now - self.last_tick.get() > LATE_TICK
    }

    pub fn tick(&self) {
        let now = Instant::now();
        let was_held_up = now - self.last_tick.replace(now) > LATE_TICK;
        self.ticks_behind.update(|ticks| if was_held_up { 4 } else { ticks.saturating_sub(1) });
        for (_, watch) in &*self.watches.borrow() {
            let quiet = TICK * watch.quiet_ticks.replace(watch.quiet_ticks.get().saturating_add(1));
            let timeout = match () {
                () if watch.is_blocked.get() => self.stall_timeout,
                () if watch.is_handling.get() || watch.is_streaming.get() => Duration::MAX,
                () if self.is_draining.get() => Duration::ZERO,
                () => IDLE_TIMEOUT,
            };
            if quiet >= timeout {
                watch.raise(&watch.has_timed_out);
            }
        }
    }

    /// Asks each connection to finish its request and close.
    pub fn drain(&self) {
        self.is_draining.set(true);
        self.watches.borrow().iter().for_each(|(_, watch)| watch.raise(&watch.is_draining));
    }
}

impl Watch {
    /// Has the task woken when it times out or is to drain.
    pub fn wake_on_change(&self, waker: &Waker) {
        let known = self.task.take().filter(|known| known.will_wake(waker));
        self.task.set(Some(known.unwrap_or_else(|| waker.clone())));
    }

    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out.get()
    }

    pub fn is_draining(&self) -> bool {
        self.is_draining.get()
    }

    /// Whether no request is being handled, and no reply is still to be sent.
    pub fn is_between_requests(&self) -> bool {
        !(self.is_handling.get() || self.is_streaming.get() || self.is_blocked.get())
    }

    pub fn set_handling(&self, is_handling: bool) {
        self.is_handling.set(is_handling);
        self.quiet_ticks.set(0);
    }

    pub fn begin_stream(self: &Rc<Self>) -> Streaming {
        self.is_streaming.set(true);
        Streaming(self.clone())
    }

    pub fn note_progress(&self) {
        self.quiet_ticks.set(0);
    }

    pub fn note_write(&self, is_blocked: bool) {
        self.is_blocked.set(is_blocked);
        if !is_blocked {
            self.quiet_ticks.set(0);
        }
    }

    fn raise(&self, flag: &Cell<bool>) {
        flag.set(true);
        if let Some(task) = self.task.take() {
            task.wake();
        }
    }
}

impl Drop for Streaming {
    fn drop(&mut self) {
        self.0.is_streaming.set(false);
        self.0.quiet_ticks.set(0);
    }
}

impl Deref for Registered<'_> {
    type Target = Rc<Watch>;

    fn deref(&self) -> &Rc<Watch> {
        &self.watch
    }
}

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        self.watcher.watches.borrow_mut().remove(self.key);
    }
}
