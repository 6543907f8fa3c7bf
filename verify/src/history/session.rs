//! A connection to any port, whose requests and replies go into a history.

use std::io;
use std::time::Duration;

use fastrand::Rng;

use super::{History, Outcome, Write};
use crate::harness::{Client, RespClient};

/// What to do to a key.
#[derive(Clone, Copy)]
pub enum Op {
    /// Reads it.
    Get,
    /// Gives it a value of that length, with that time to live. A file has none.
    Put(usize, Option<Duration>),
    /// Deletes it.
    Delete,
}

/// Draws requests: most are small and for a few keys, and a third are writes.
#[derive(Clone, Copy)]
pub struct Mix {
    /// The longest value.
    pub max_len: usize,
    /// Whether some values expire.
    pub has_expiry: bool,
}

impl Mix {
    /// A key of the history, and what to do to it.
    pub fn draw(self, history: &History, rng: &mut Rng) -> (usize, Op) {
        let mut skewed = |max: usize| rng.usize(..max) >> rng.u32(..max.ilog2());
        let (key, len) = (skewed(history.keys()), skewed(self.max_len));
        let op = match rng.u8(..18) {
            0 => Op::Delete,
            1 if self.has_expiry => Op::Put(len, Some(Duration::from_secs(rng.u64(1..3)))),
            1..6 => Op::Put(len, None),
            _ => Op::Get,
        };
        (key, op)
    }
}

/// One connection.
pub enum Session {
    /// To the data port.
    Http(Client),
    /// To the RESP port.
    Resp(RespClient),
    /// To the file port, with a file for each key.
    Files(Client),
}

impl Session {
    /// Sends the requests in one write, and records their replies.
    pub fn run(&mut self, history: &History, requests: &[(usize, Op)]) -> io::Result<()> {
        let began = history.now();
        let (mut bytes, mut writes) = (Vec::new(), Vec::new());
        for &(key, op) in requests {
            let write = match op {
                Op::Get => None,
                Op::Put(len, ttl) => Some(history.begin_put(key, len, ttl)),
                Op::Delete => Some(history.begin_delete(key)),
            };
            let value = write.as_ref().map_or(&[][..], |write| &write.value);
            bytes.append(&mut self.encode(&History::name(key), op, value));
            writes.push((key, write));
        }
        match self {
            Self::Http(client) | Self::Files(client) => client.send(&bytes)?,
            Self::Resp(client) => client.send(&bytes)?,
        }
        writes.into_iter().try_for_each(|(key, write): (usize, Option<Write>)| {
            match (write, self.receive()?) {
                (Some(write), (outcome, _)) => history.end(write, outcome),
                (None, (_, Some(value))) => history.hit(key, began, &value),
                (None, (_, None)) => {}
            }
            Ok(())
        })
    }

    /// Runs `steps` draws of the mix, or pipelines of them on the RESP port.
    pub fn play(&mut self, history: &History, mix: Mix, seed: u64, steps: usize) -> io::Result<()> {
        let mut rng = Rng::with_seed(seed);
        (0..steps).try_for_each(|_| {
            let count = if matches!(self, Self::Resp(_)) { rng.usize(1..=4) } else { 1 };
            self.run(history, &Vec::from_iter((0..count).map(|_| mix.draw(history, &mut rng))))
        })
    }

    /// Reads every key, and returns how many hit.
    pub fn read_all(&mut self, history: &History) -> u64 {
        let (before, gets) = (history.hits(), (0..history.keys()).map(|key| (key, Op::Get)));
        for gets in Vec::from_iter(gets).chunks(64) {
            self.run(history, gets).expect("the server answers");
        }
        history.hits() - before
    }

    fn encode(&self, name: &str, op: Op, value: &[u8]) -> Vec<u8> {
        let (method, command, ttl) = match op {
            Op::Get => ("GET", "GET", None),
            Op::Put(_, ttl) => ("PUT", "SET", ttl.map(|ttl| ttl.as_secs().to_string())),
            Op::Delete => ("DELETE", "DEL", None),
        };
        let target = match (self, &ttl) {
            (Self::Http(_), Some(ttl)) => format!("/v1/cache?key={name}&ttl={ttl}"),
            (Self::Http(_), None) => format!("/{name}"),
            (Self::Files(_), _) => format!("/v1/file?path={name}"),
            (Self::Resp(_), _) => {
                let mut words = vec![command.as_bytes(), name.as_bytes()];
                words.extend(matches!(op, Op::Put(..)).then_some(value));
                words.extend(ttl.iter().flat_map(|ttl| [b"EX", ttl.as_bytes()]));
                return RespClient::encode(&words);
            }
        };
        Client::encode(method, &target, value)
    }

    /// What the next reply would mean for a write, and for a read.
    fn receive(&mut self) -> io::Result<(Outcome, Option<Vec<u8>>)> {
        Ok(match self {
            Self::Http(client) | Self::Files(client) => {
                let response = client.receive()?;
                let outcome = match response.status {
                    // To delete a file that isn't there leaves what a delete leaves.
                    200..300 | 404 => Outcome::Done,
                    400..500 | 507 => Outcome::Refused,
                    _ => Outcome::Failed,
                };
                (outcome, (response.status == 200).then_some(response.body))
            }
            Self::Resp(client) => {
                let reply = client.receive()?;
                let line = reply.iter().position(|&byte| byte == b'\n').expect("it has a line") + 1;
                let value = reply.get(line..reply.len() - 2).map(Vec::from);
                (if reply[0] == b'-' { Outcome::Failed } else { Outcome::Done }, value)
            }
        })
    }
}
