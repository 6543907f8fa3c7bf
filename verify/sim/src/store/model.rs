//! What each key may hold, and must hold. A broken promise panics.

use ragfs_core::{Head, Layout, Millis};

/// A put, as its client knows it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Put {
    pub version: u64,
    pub len: usize,
    pub ttl: Option<Millis>,
    pub began: Millis,
    /// By the store's own clock.
    pub expires: Option<Millis>,
    /// The store's `appended_bytes` when it began.
    pub appended: u64,
}

impl Put {
    /// Room for any key's and version's number.
    pub const MIN_LEN: usize = 10;

    /// A value names its key and version, and the rest follows from those.
    pub fn value(&self, key: usize) -> Vec<u8> {
        let mut value = format!("{key}={};", self.version).into_bytes();
        let named = value.len();
        value.resize(self.len, 0);
        fastrand::Rng::with_seed(self.version).fill(&mut value[named..]);
        value
    }
}

struct Change {
    /// `None` is a delete.
    put: Option<Put>,
    at: Millis,
    life: u64,
    /// It was acknowledged, and nothing since is an excuse for losing it.
    is_owed: bool,
}

#[derive(Default)]
struct History {
    /// In the order in which they took effect, or may have.
    changes: Vec<Change>,
    /// No get that starts now may return a change before this one.
    floor: usize,
}

/// Where a key stood when a get began.
pub(super) struct Began {
    floor: usize,
    changes: usize,
    at: Millis,
}

pub(super) struct Model {
    keys: Vec<History>,
    is_strict: bool,
    /// The bytes that a log can take after a put without evicting it.
    safe_window: u64,
    life: u64,
    clears_under_way: u32,
    pub clock_was_turned_back: bool,
}

impl Model {
    pub fn new(keys: usize, is_strict: bool) -> Self {
        Self {
            keys: (0..keys).map(|_| History::default()).collect(),
            is_strict,
            safe_window: u64::MAX,
            life: 0,
            clears_under_way: 0,
            clock_was_turned_back: false,
        }
    }

    /// Values that were put under earlier layouts may remain, so the tightest counts.
    pub fn allow_for(&mut self, layout: &Layout) {
        let reserved = layout.max_record as u64 + 4 * layout.segment_bytes + layout.block as u64;
        self.safe_window = self.safe_window.min(layout.log_bytes.saturating_sub(reserved + 256));
    }

    pub fn keys(&self) -> usize {
        self.keys.len()
    }

    /// A put or delete took effect, or may have if it wasn't acknowledged.
    pub fn change(&mut self, key: usize, put: Option<Put>, at: Millis, is_acknowledged: bool) {
        let history = &mut self.keys[key];
        if is_acknowledged {
            history.floor = history.changes.len();
        }
        let is_owed = is_acknowledged && self.clears_under_way == 0;
        history.changes.push(Change { put, at, life: self.life, is_owed });
    }

    /// Returns what the clear will have removed when it ends.
    pub fn begin_clear(&mut self) -> Vec<usize> {
        self.clears_under_way += 1;
        self.excuse_since(0);
        self.keys.iter().map(|history| history.changes.len()).collect()
    }

    pub fn end_clear(&mut self, floors: &[usize]) {
        self.clears_under_way -= 1;
        for (history, &floor) in self.keys.iter_mut().zip(floors) {
            history.floor = history.floor.max(floor);
        }
    }

    /// The puts since `time` may be gone.
    pub fn excuse_since(&mut self, time: Millis) {
        let latest = self.keys.iter_mut().filter_map(|history| history.changes.last_mut());
        latest.filter(|change| change.at >= time).for_each(|change| change.is_owed = false);
    }

    pub fn next_life(&mut self) {
        self.life += 1;
        self.clears_under_way = 0;
    }

    /// The key's value, if only eviction may take it away.
    pub fn owed(&self, key: usize, now: Millis) -> Option<Put> {
        let change =
            self.keys[key].changes.last().filter(|change| self.is_strict && change.is_owed)?;
        change.put.filter(|put| put.ttl.is_none_or(|ttl| now < put.began + ttl))
    }

    pub fn begin_get(&self, key: usize, at: Millis) -> Began {
        Began { floor: self.keys[key].floor, changes: self.keys[key].changes.len(), at }
    }

    /// Returns the version that was hit.
    pub fn check_hit(&mut self, key: usize, began: &Began, value: &[u8]) -> u64 {
        let changes = self.keys[key].changes.iter().enumerate().rev();
        let mut puts = changes.filter_map(|(at, change)| Some((at, change.put?)));
        let Some((at, put)) = puts.find(|(_, put)| put.value(key) == value) else {
            panic!("wrong: key {key} gave bytes that were never put under it");
        };
        let version = put.version;
        assert!(at >= began.floor, "stale: key {key} gave version {version}");
        assert!(!self.has_expired(key, at, began.at), "expired: key {key} gave version {version}");
        self.keys[key].floor = self.keys[key].floor.max(at);
        version
    }

    /// A peek has ended, just now, with this.
    pub fn check_head(&self, key: usize, head: Head, now: Millis) {
        let History { changes, floor } = &self.keys[key];
        let fits = |put: Put| head == Head { len: put.len, expires: put.expires };
        let at = (*floor..changes.len()).rfind(|&at| changes[at].put.is_some_and(fits));
        let at = at.unwrap_or_else(|| panic!("stale or wrong: a peek of key {key} saw {head:?}"));
        assert!(!self.has_expired(key, at, now), "expired: a peek of key {key} saw {head:?}");
    }

    pub fn has_changed(&self, key: usize, since: &Began) -> bool {
        self.keys[key].changes.len() > since.changes
    }

    /// `is_held` says that the store has the key even now.
    pub fn check_miss(
        &mut self,
        key: usize,
        began: &Began,
        now: Millis,
        appended: u64,
        is_held: bool,
    ) {
        let history = &self.keys[key];
        let Some(last) = history.changes.last().filter(|_| history.changes.len() == began.changes)
        else {
            return;
        };
        let is_recent =
            last.put.is_some_and(|put| appended - put.appended.min(appended) < self.safe_window);
        if let Some(put) = self.owed(key, now) {
            assert!(
                !is_held && !is_recent,
                "needless miss: key {key} lost version {}",
                put.version
            );
        } else if self.is_strict
            && last.is_owed
            && is_recent
            && self.has_expired(key, began.changes - 1, began.at)
        {
            // Only its expiry explains the miss, so no clock may bring it back.
            self.keys[key].floor = began.changes;
        }
    }

    fn has_expired(&self, key: usize, change: usize, now: Millis) -> bool {
        let change = &self.keys[key].changes[change];
        // A store whose clock was turned back can't know how long it was down.
        let is_timed = change.life == self.life || !self.clock_was_turned_back;
        is_timed && change.put.is_some_and(|put| put.ttl.is_some_and(|ttl| now >= put.began + ttl))
    }
}
