//! What a command does to one key, and what comes of that, given what the key holds.

use std::time::SystemTime;

use bytes::Bytes;
use ragfs_host::{Head, Millis};

use super::reply::Reply;

#[derive(Clone, Copy)]
pub(super) enum Op<'a> {
    Get,
    Exists,
    Strlen,
    Ttl,
    Pttl,
    Set(Set<'a>),
    /// `SET NX`, with a number for its reply.
    SetNx(&'a [u8]),
    Delete,
    GetDel,
    /// After this many milliseconds, which may be none or fewer.
    Expire(i64, ExpireIf),
    Persist,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Set<'a> {
    pub value: &'a [u8],
    pub expiry: Expiry,
    /// Whether the key must have a value (`XX`), or must not (`NX`).
    pub must_exist: Option<bool>,
    pub returns_old: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Expiry {
    #[default]
    Never,
    In(Millis),
    /// By the wall clock.
    At(Millis),
    Keep,
}

/// `EXPIRE`'s options.
#[derive(Clone, Copy, Default)]
pub(super) struct ExpireIf {
    pub nx: bool,
    pub xx: bool,
    pub gt: bool,
    pub lt: bool,
}

pub(super) enum Change<'a> {
    None,
    Delete,
    /// Until this time of the store's clock.
    Put(&'a [u8], Option<Millis>),
}

pub(super) fn wall_clock() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

impl Expiry {
    /// The time from now, unless it is never or depends on the key.
    #[inline]
    pub fn ttl(self) -> Option<Millis> {
        match self {
            Self::In(ttl) => Some(ttl),
            Self::At(time) => Some(time.saturating_sub(wall_clock())),
            Self::Never | Self::Keep => None,
        }
    }
}

impl Set<'_> {
    /// Whether it does the same whatever the key holds.
    #[inline]
    pub fn is_blind(&self) -> bool {
        self.must_exist.is_none() && !self.returns_old && self.expiry != Expiry::Keep
    }
}

impl<'a> Op<'a> {
    /// The reply for a key that has no value. `None` if this may change the key.
    pub fn miss(&self) -> Option<Reply<'static>> {
        match self {
            Self::Get => Some(Reply::Nil),
            Self::Exists | Self::Strlen => Some(Reply::Integer(0)),
            Self::Ttl | Self::Pttl => Some(Reply::Integer(-2)),
            _ => None,
        }
    }

    /// The value that it brings.
    #[inline]
    pub fn new_value(&self) -> Option<&'a [u8]> {
        match *self {
            Self::Set(Set { value, .. }) | Self::SetNx(value) => Some(value),
            _ => None,
        }
    }

    pub fn needs_head(&self) -> bool {
        match self {
            Self::Get => false,
            Self::Set(set) => !set.is_blind(),
            _ => true,
        }
    }

    /// A new expiry needs the value, as it takes a new record.
    pub fn needs_value(&self) -> bool {
        match *self {
            Self::Get | Self::GetDel | Self::Persist => true,
            Self::Set(set) => set.returns_old,
            Self::Expire(ttl, _) => ttl > 0,
            _ => false,
        }
    }

    /// `old` is the key's value if [`needs_value`](Self::needs_value), and `now` the store's clock.
    ///
    /// A delete is carried out even for a key that seems to have no value, or one that the index
    /// has lost could come back at a restart.
    pub fn decide(
        self,
        head: Option<Head>,
        old: &'a Option<Bytes>,
        now: impl Fn() -> Millis,
    ) -> (Change<'a>, Reply<'static>) {
        let (exists, expires) = (head.is_some(), head.and_then(|head| head.expires));
        let rewrite = |expires| Change::Put(old.as_deref().unwrap_or_default(), expires);
        let left = |unit: Millis| match expires {
            Some(at) => Reply::Integer(((at.saturating_sub(now()) + unit / 2) / unit) as i64),
            None => Reply::Integer(if exists { -1 } else { -2 }),
        };
        match self {
            Self::Get => (Change::None, Reply::value(old.clone())),
            Self::Exists => (Change::None, Reply::flag(exists)),
            Self::Strlen => (Change::None, Reply::Integer(head.map_or(0, |head| head.len as i64))),
            Self::Ttl => (Change::None, left(1000)),
            Self::Pttl => (Change::None, left(1)),
            Self::Set(set) if set.must_exist == Some(!exists) => {
                (Change::None, Reply::value(old.clone()))
            }
            Self::Set(set) => {
                let change = match set.expiry.ttl() {
                    Some(0) => Change::Delete,
                    Some(ttl) => Change::Put(set.value, Some(now() + ttl)),
                    None => Change::Put(set.value, expires.filter(|_| set.expiry == Expiry::Keep)),
                };
                (change, if set.returns_old { Reply::value(old.clone()) } else { Reply::Ok })
            }
            Self::SetNx(value) if !exists => (Change::Put(value, None), Reply::flag(true)),
            Self::Delete => (Change::Delete, Reply::flag(exists)),
            Self::GetDel => (Change::Delete, Reply::value(old.clone())),
            Self::Expire(ttl, only) => {
                let at = now().saturating_add_signed(ttl);
                match (only.allows(expires, at), ttl > 0) {
                    (true, false) => (Change::Delete, Reply::flag(exists)),
                    (true, true) if exists => (rewrite(Some(at)), Reply::flag(true)),
                    _ => (Change::None, Reply::flag(false)),
                }
            }
            Self::Persist if expires.is_some() => (rewrite(None), Reply::flag(true)),
            Self::SetNx(_) | Self::Persist => (Change::None, Reply::flag(false)),
        }
    }
}

impl ExpireIf {
    fn allows(self, old: Option<Millis>, new: Millis) -> bool {
        match old {
            Some(old) => !(self.nx || self.gt && new <= old || self.lt && new >= old),
            None => !(self.xx || self.gt),
        }
    }
}
