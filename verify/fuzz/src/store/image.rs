//! The first log of a store that isn't running, through the format's own code.

use ragfs_sim::store::Machine;

use super::LAYOUT;
use super::format::{Checkpoint, Journal, Record, Secret, Seed, Superblock};

pub struct Image<'a> {
    pub machine: &'a Machine,
    pub superblock: Superblock,
    pub seed: Seed,
    pub journal: Journal,
    /// These three are as the last life left them.
    pub checkpoint: Checkpoint,
    pub next_mark: u64,
    pub head: u64,
}

impl<'a> Image<'a> {
    pub fn of(machine: &'a Machine) -> Self {
        let decoded =
            machine.tamper(|data, _| Superblock::decode::<&Machine>(&data[..LAYOUT.block]));
        let superblock = decoded.ok().expect("a life leaves a whole superblock");
        let seed = Secret::seed(&superblock.secret, 0);
        let journal = Journal::new(&LAYOUT, 0, seed);
        let (checkpoint, next_mark, head) = journal.read(&machine).expect("and a whole journal");
        Self { machine, superblock, seed, journal, checkpoint, next_mark, head }
    }

    /// The log from `position` on, once around.
    pub fn read(&self, position: u64) -> Vec<u8> {
        self.with_log_from(position, |log| log.to_vec())
    }

    pub fn write(&self, position: u64, bytes: &[u8]) {
        self.with_log_from(position, |log| log[..bytes.len()].copy_from_slice(bytes));
    }

    pub fn encode(&self, record: &Record, position: u64) -> Vec<u8> {
        [&record.header(self.seed, position), record.key, record.value].concat()
    }

    fn with_log_from<T>(&self, position: u64, work: impl FnOnce(&mut [u8]) -> T) -> T {
        self.machine.tamper(|data, _| {
            let log = &mut data[LAYOUT.block..][..LAYOUT.log_bytes as usize];
            let offset = (position % LAYOUT.log_bytes) as usize;
            log.rotate_left(offset);
            let output = work(log);
            log.rotate_right(offset);
            output
        })
    }
}
