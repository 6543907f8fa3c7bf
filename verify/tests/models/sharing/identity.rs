//! Telling when two runs have come to the same state, though a cache can't be looked into.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use ragfs_fs::Bytes;

use super::scheduler::Gate;
use crate::remote::{Call, Fault, Remote};

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// A process's state follows from what it has been told, and in which order.
#[derive(Default)]
pub struct Identity {
    told: [u64; 2],
    /// The answers that are on their way.
    answers: BTreeMap<(usize, Call), u64>,
    /// The answers to mutations' calls of the provider, whose order leaves no trace.
    announced: BTreeSet<u64>,
    /// Tokens are random, so a value is known by who put it, and all that they had been told.
    origins: BTreeMap<Bytes, u64>,
    told_client: BTreeMap<usize, u64>,
}

impl Identity {
    pub fn start(&mut self, process: usize, client: usize) {
        self.told[process] = hash((self.told[process], client));
    }

    /// A call has had its effect on `remote`.
    pub fn answer(
        &mut self,
        Gate { client, call, .. }: &Gate,
        fault: Option<Fault>,
        remote: &Remote,
    ) {
        let mut answer = 0;
        match call {
            Call::Look => answer = hash(&remote.tree),
            Call::Get(keys) => answer = self.objects(keys.iter(), remote),
            Call::Put(key) if fault.is_none() => {
                let origin = hash((client, self.told_client.get(client)));
                self.origins.insert(remote.objects[key].clone(), origin);
            }
            _ => {}
        }
        self.answers.insert((*client, call.clone()), hash((client, call, fault, answer)));
    }

    /// The answer has reached its process.
    pub fn deliver(
        &mut self,
        process: usize,
        Gate { client, call, .. }: &Gate,
        is_announcing: bool,
    ) {
        let answer = self.answers.remove(&(*client, call.clone())).expect("it was answered");
        if is_announcing {
            self.announced.insert(answer);
        } else {
            for told in [&mut self.told[process], self.told_client.entry(*client).or_default()] {
                *told = hash((*told, answer));
            }
        }
    }

    pub fn fingerprint(&self, remote: &Remote, rest: impl Hash) -> u64 {
        let objects = self.objects(remote.objects.keys(), remote);
        hash((self.told, &self.answers, &self.announced, objects, rest))
    }

    fn objects<'a>(&self, keys: impl Iterator<Item = &'a Bytes>, remote: &Remote) -> u64 {
        let origin = |key| remote.objects.get(key).map(|value| self.origins.get(value));
        keys.fold(0, |so_far, key| hash((so_far, key, origin(key))))
    }
}
