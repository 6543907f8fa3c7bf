//! Which version of each object the backend last showed.

use alloc::{boxed::Box, vec};

use lock_api::{Mutex, RawMutex};

use super::Stamp;
use crate::memory::reduce;

const STRIPES: usize = 64;
const WAYS: usize = 8;

/// "A read that began at `since`, when the shared tokens came to `tokens`, found `version`."
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    /// A hash of what was found.
    pub version: u64,
    /// A digest of the tokens by which other processes announce their mutations.
    pub tokens: u64,
    /// When the read began.
    pub since: Stamp,
}

/// A subject and its proof. Plain words, so that pages stay untouched until they are used.
type Line = [u64; 5];

/// The latest proof for each *subject*, the hash of an object's name. The oldest make way.
pub struct Ledger<L: RawMutex> {
    stripes: Box<[Mutex<L, Box<[Line]>>]>,
}

impl<L: RawMutex> Ledger<L> {
    /// A ledger with room for about that many proofs, of 40 bytes each.
    pub fn new(proofs: usize) -> Self {
        let lines = (proofs / STRIPES).max(1).next_multiple_of(WAYS);
        Self { stripes: (0..STRIPES).map(|_| Mutex::new(vec![[0; 5]; lines].into())).collect() }
    }

    /// The subject's proof, if it is still here.
    pub fn get(&self, subject: u64) -> Option<Proof> {
        self.with_set(subject, |subject, set| {
            set.iter().find(|line| line[0] == subject).map(decode)
        })
    }

    /// Records a proof, unless the subject has one from a later read.
    pub fn record(&self, subject: u64, proof: Proof) {
        self.with_set(subject, |subject, set| {
            let line = set
                .iter_mut()
                .min_by_key(|line| (line[0] != subject, line[0] != 0, decode(line).since));
            if let Some(line) =
                line.filter(|line| line[0] != subject || decode(line).since <= proof.since)
            {
                *line = [
                    subject,
                    proof.version,
                    proof.tokens,
                    proof.since.generation,
                    proof.since.time,
                ];
            }
        });
    }

    fn with_set<T>(&self, subject: u64, visit: impl FnOnce(u64, &mut [Line; WAYS]) -> T) -> T {
        let mut lines = self.stripes[subject as usize % STRIPES].lock();
        let sets = lines.as_chunks_mut().0;
        let set = reduce(subject, sets.len());
        // 0 is an empty line.
        visit(subject.max(1), &mut sets[set])
    }
}

fn decode(&[_, version, tokens, generation, time]: &Line) -> Proof {
    Proof { version, tokens, since: Stamp { generation, time } }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proof(time: u64) -> Proof {
        Proof { version: time, tokens: 0, since: Stamp { generation: 0, time } }
    }

    #[test]
    fn the_latest_read_wins_and_the_oldest_makes_way() {
        let ledger = Ledger::<spin::mutex::SpinMutex<()>>::new(1);
        let subject = |n: u64| n * STRIPES as u64;
        (1..=9).for_each(|n| ledger.record(subject(n), proof(n * 10)));
        assert_eq!((ledger.get(subject(1)), ledger.get(subject(2))), (None, Some(proof(20))));
        ledger.record(subject(2), proof(19));
        ledger.record(subject(3), proof(31));
        assert_eq!(
            (ledger.get(subject(2)), ledger.get(subject(3))),
            (Some(proof(20)), Some(proof(31)))
        );
    }

    #[test]
    fn a_proof_takes_an_empty_line_or_the_oldest_however_old_it_is_itself() {
        let ledger = Ledger::<spin::mutex::SpinMutex<()>>::new(1);
        let subject = |n: u64| n * STRIPES as u64;
        (1..=8).for_each(|n| ledger.record(subject(n), proof(0)));
        assert!((1..=8).all(|n| ledger.get(subject(n)).is_some()));
        (1..=8).for_each(|n| ledger.record(subject(n), proof(10)));
        assert!((1..=8).all(|n| ledger.get(subject(n)) == Some(proof(10))));
        ledger.record(subject(9), proof(5));
        assert_eq!(ledger.get(subject(9)), Some(proof(5)));
    }

    #[test]
    fn a_later_proof_replaces_the_subjects_own_though_there_is_room() {
        let ledger = Ledger::<spin::mutex::SpinMutex<()>>::new(1);
        [1, 2].into_iter().for_each(|time| ledger.record(7, proof(time)));
        assert_eq!(ledger.get(7), Some(proof(2)));
    }

    #[test]
    fn it_holds_about_as_many_as_it_was_asked_to() {
        let ledger = Ledger::<spin::mutex::SpinMutex<()>>::new(4_096);
        let subjects = || (0..20_000).map(|n| fastrand::Rng::with_seed(n).u64(..));
        subjects().for_each(|subject| ledger.record(subject, proof(1)));
        assert_eq!(subjects().filter_map(|subject| ledger.get(subject)).count(), 4_096);
    }
}
