//! How processes that share a provider tell each other of their mutations.
//!
//! Each scope has a random token there, which every mutation of it replaces.
//! What was read under some tokens is trusted only while they stay the same.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use ragfs_core::Millis;
use ragfs_providers::Object;

use super::guarded::Guarded;
use super::names::{Kind, Names, Scope};
use crate::FsPath;

const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// More tokens than this to retry become one: the root's.
const MAX_PENDING: usize = 1024;
const CREATION_LOCKS: usize = 64;

/// Some tokens in one word. `None` if one is missing.
pub(super) type Digest = Option<u64>;

fn digest(mut tokens: impl Iterator<Item = Option<u64>>) -> Digest {
    tokens.try_fold(0, |digest, token| Some(digest ^ token?))
}

fn parse(value: &Option<Bytes>) -> Option<u64> {
    Some(u64::from_le_bytes(value.as_deref()?.try_into().ok()?))
}

/// The tokens that came with an object.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    /// The object's.
    pub own: Digest,
    /// Those of a file's directory's listing.
    pub parent: Digest,
    /// Those of the subtrees above it.
    above: Digest,
}

impl Seen {
    /// Where no tokens are needed, they never change.
    pub const CONSTANT: Self = Self { own: Some(0), parent: Some(0), above: Some(0) };
}

/// The tokens that a batch of objects needs, each asked for once.
pub(super) struct Batch<'a> {
    places: HashMap<Scope<'a>, usize>,
}

impl<'a> Batch<'a> {
    /// Adds the tokens' keys to `keys`.
    pub fn new(
        names: &Names,
        kind: Kind,
        paths: impl Iterator<Item = &'a FsPath>,
        keys: &mut Vec<Bytes>,
    ) -> Self {
        let mut places = HashMap::new();
        for path in paths {
            let parent = Scope::of_parent(path).take(usize::from(kind == Kind::File));
            for scope in Scope::of_object(kind, path).chain(parent) {
                places.entry(scope).or_insert_with(|| {
                    keys.push(names.token(scope));
                    keys.len() - 1
                });
            }
        }
        Self { places }
    }

    pub fn seen(&self, kind: Kind, path: &'a FsPath, values: &[Option<Bytes>]) -> Seen {
        let token = |scope: Scope<'a>| parse(&values[*self.places.get(&scope)?]);
        let above = digest(path.ancestors().map(Scope::Subtree).map(token));
        let narrowest = Scope::of_object(kind, path).take(if kind == Kind::File { 1 } else { 2 });
        let own = digest(narrowest.map(token).chain([above]));
        Seen {
            own,
            parent: digest(Scope::of_parent(path).take(1).map(token).chain([above])),
            above,
        }
    }
}

pub(super) struct Tokens {
    names: Names,
    provider: Arc<Guarded>,
    /// Tokens still to be replaced, each again and again until its time. A task retries while there are any.
    pending: Mutex<Pending>,
    /// Or many cold reads at once would each make their directory's token, and outdate each other.
    creation: [tokio::sync::Mutex<()>; CREATION_LOCKS],
}

#[derive(Default)]
struct Pending {
    until: BTreeMap<Bytes, Millis>,
    has_task: bool,
}

impl Tokens {
    pub fn new(names: Names, provider: Arc<Guarded>) -> Arc<Self> {
        Arc::new(Self {
            names,
            provider,
            pending: Mutex::default(),
            creation: std::array::from_fn(|_| ().into()),
        })
    }

    /// The object's tokens as they are now.
    pub async fn current(&self, kind: Kind, path: &FsPath) -> Digest {
        digest(self.read(kind, path).await?.into_iter().map(|(_, token)| token))
    }

    /// The object's tokens, with a fresh value for each that is missing. Call it before reading the backend.
    pub async fn establish(&self, kind: Kind, path: &FsPath, seen: Seen) -> Digest {
        if seen.own.is_some() {
            return seen.own;
        }
        if let (Kind::File, Some(above)) = (kind, seen.above) {
            return Some(
                above ^ self.create([self.names.token(Scope::Subtree(path.as_str()))]).await?,
            );
        }
        let mut turn = None;
        // Each round can only find the widest missing token narrower, unless the provider loses them.
        for rounds_left in (0..4).rev() {
            let tokens = self.read(kind, path).await?;
            let present = digest(tokens.iter().map(|(_, token)| token.or(Some(0))))?;
            let missing: Vec<_> = tokens
                .into_iter()
                .filter_map(|(key, token)| token.is_none().then_some(key))
                .collect();
            let Some(widest) = missing.last() else { return Some(present) };
            let lock = xxhash_rust::xxh3::xxh3_64(widest) as usize % CREATION_LOCKS;
            if rounds_left == 0 || turn.as_ref().is_some_and(|(held, _)| *held == lock) {
                return Some(present ^ self.create(missing).await?);
            }
            drop(turn.take());
            turn = Some((lock, self.provider.in_time(self.creation[lock].lock()).await?));
        }
        None
    }

    /// Replaces the tokens of a mutation that has ended, and goes on trying if
    /// that fails, or for as long as the mutation may yet land.
    pub async fn announce(self: &Arc<Self>, scopes: &[Scope<'_>], unsettled_until: Option<Millis>) {
        let keys: Vec<_> = scopes.iter().map(|&scope| self.names.token(scope)).collect();
        if self.replace(keys.clone()).await.is_none() || unsettled_until.is_some() {
            self.postpone(keys.into_iter().map(|key| (key, unsettled_until.unwrap_or(0))));
        }
    }

    /// Tries once to replace the pending tokens.
    pub async fn retry(&self) {
        let (began, tried) = (self.provider.runtime().now(), self.pending.lock().until.clone());
        if !tried.is_empty() && self.replace(tried.keys().cloned()).await.is_some() {
            self.pending.lock().until.retain(|_, until| *until >= began);
        }
    }

    fn postpone(self: &Arc<Self>, keys: impl Iterator<Item = (Bytes, Millis)>) {
        let mut pending = self.pending.lock();
        // No retry that has already begun can make up for these. One could begin while we
        // wait for the lock, so the time is read after that.
        let now = self.provider.runtime().now();
        for (key, until) in keys {
            let known = pending.until.entry(key).or_default();
            *known = until.max(now).max(*known);
        }
        if pending.until.len() > MAX_PENDING {
            let until = pending.until.values().copied().max().unwrap_or(now);
            pending.until = BTreeMap::from([(self.names.token(Scope::Subtree("/")), until)]);
        }
        if !std::mem::replace(&mut pending.has_task, true) {
            self.provider.runtime().spawn(Box::pin(keep_retrying(Arc::downgrade(self))));
        }
    }

    async fn read(&self, kind: Kind, path: &FsPath) -> Option<Vec<(Bytes, Option<u64>)>> {
        let keys: Vec<_> =
            Scope::of_object(kind, path).map(|scope| self.names.token(scope)).collect();
        let values = self.provider.get_many(keys.clone()).await?;
        Some(keys.into_iter().zip(values.iter().map(parse)).collect())
    }

    /// Returns the digest of the new values.
    async fn create(&self, keys: impl IntoIterator<Item = Bytes>) -> Digest {
        let (objects, digest) = self.fresh(keys);
        self.provider.put_many(objects).await.and(digest)
    }

    /// The provider may be serving other processes well, however it has just treated us.
    async fn replace(&self, keys: impl IntoIterator<Item = Bytes>) -> Option<()> {
        self.provider.put_many_regardless(self.fresh(keys).0).await
    }

    fn fresh(&self, keys: impl IntoIterator<Item = Bytes>) -> (Vec<Object>, Digest) {
        let tokens: Vec<_> =
            keys.into_iter().map(|key| (key, self.provider.runtime().random())).collect();
        let digest = digest(tokens.iter().map(|&(_, token)| Some(token)));
        let object = |(key, token): (Bytes, u64)| Object::new(key, token.to_le_bytes().to_vec());
        (tokens.into_iter().map(object).collect(), digest)
    }
}

async fn keep_retrying(tokens: Weak<Tokens>) {
    // Nothing is held during a pause, or this task would keep its own runtime alive.
    let pause = |tokens: Arc<Tokens>| tokens.provider.runtime().sleep(RETRY_INTERVAL);
    while let Some(pause) = tokens.upgrade().map(pause) {
        pause.await;
        let Some(tokens) = tokens.upgrade() else { return };
        tokens.retry().await;
        let mut pending = tokens.pending.lock();
        if pending.until.is_empty() {
            pending.has_task = false;
            return;
        }
    }
}
