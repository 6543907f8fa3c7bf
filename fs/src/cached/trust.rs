//! What this process knows for itself: the core's tables, by path.

use std::sync::Arc;
use std::time::Duration;

use ragfs_core::Millis;
use ragfs_core::trust::{Generations, Ledger, Proof, Stamp};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::names::{Kind, Scope};
use super::{CacheOptions, Runtime};
use crate::FsPath;

/// 1.5 MiB. Loom makes both tables anew for each schedule, so there they are small.
const GENERATION_SLOTS: usize = if cfg!(loom) { 1 << 6 } else { 1 << 16 };
/// 20 MiB, when it is full.
const PROOFS: usize = if cfg!(loom) { 1 } else { 1 << 19 };

/// Which read of the backend a proof comes from.
#[derive(Clone, Copy)]
pub(super) enum Witness {
    /// One of the object itself.
    Itself(Kind),
    /// One of a file's directory. It holds under that listing's tokens.
    Parent,
    /// One of a directory so small that searching its listing beats asking the backend.
    SmallListing,
}

pub(super) struct Trust {
    generations: Generations,
    ledger: Ledger<parking_lot::RawMutex>,
    lifetime: Millis,
    settle_time: Millis,
    seed: u64,
    runtime: Arc<dyn Runtime>,
}

impl Trust {
    pub fn new(options: &CacheOptions, runtime: Arc<dyn Runtime>) -> Self {
        let millis = |duration: Duration| duration.as_millis().try_into().unwrap_or(Millis::MAX);
        Self {
            generations: Generations::new(GENERATION_SLOTS),
            ledger: Ledger::new(PROOFS),
            lifetime: millis(options.revalidate_after),
            settle_time: millis(options.settle_time),
            seed: runtime.random(),
            runtime,
        }
    }

    /// Take one before reading the backend.
    pub fn stamp(&self) -> Stamp {
        self.generations.stamp(self.runtime.now())
    }

    /// Whether what was read from `since` on still holds, as far as this process knows.
    pub fn holds(&self, kind: Kind, path: &FsPath, since: Stamp) -> bool {
        let scopes = Scope::of_object(kind, path).map(|scope| self.hash(scope));
        self.runtime.now() - since.time < self.lifetime
            && self.generations.is_unchanged(scopes, since)
    }

    pub fn record(&self, witness: Witness, path: &FsPath, proof: Proof) {
        self.ledger.record(self.subject(witness, path), proof);
    }

    /// The witness's proof, if it still holds.
    pub fn proof(&self, witness: Witness, path: &FsPath) -> Option<Proof> {
        let kind = match witness {
            Witness::Itself(kind) => kind,
            Witness::Parent => Kind::File,
            Witness::SmallListing => Kind::Dir,
        };
        self.ledger
            .get(self.subject(witness, path))
            .filter(|proof| self.holds(kind, path, proof.since))
    }

    /// Returns what to give to `end`.
    pub fn begin<'a>(&self, scopes: impl Iterator<Item = Scope<'a>>) -> Vec<u64> {
        let scopes: Vec<_> = scopes.map(|scope| self.hash(scope)).collect();
        self.generations.begin(&scopes);
        scopes
    }

    /// Returns the time until which the mutation may yet land, if its outcome is unknown.
    pub fn end(&self, scopes: &[u64], is_known: bool) -> Option<Millis> {
        let unsettled_until =
            (!is_known).then(|| self.runtime.now().saturating_add(self.settle_time));
        self.generations.end(scopes, unsettled_until);
        unsettled_until
    }

    fn hash(&self, scope: Scope) -> u64 {
        match scope {
            Scope::Subtree(path) => self.salted(0, path),
            Scope::Listing(path) => self.salted(1, path),
        }
    }

    fn subject(&self, witness: Witness, path: &FsPath) -> u64 {
        let salt = match witness {
            Witness::Itself(Kind::File) => 2,
            Witness::Itself(Kind::Dir) => 3,
            Witness::Parent => 4,
            Witness::SmallListing => 5,
        };
        self.salted(salt, path.as_str())
    }

    fn salted(&self, salt: u64, path: &str) -> u64 {
        // Seeds that are close make short paths that are close collide.
        let seed = self.seed.wrapping_add(salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        xxh3_64_with_seed(path.as_bytes(), seed)
    }
}
