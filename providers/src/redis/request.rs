//! Turns a call into Redis commands, and their replies into its answer.

use std::io::Write;

use bytes::Bytes;
use redis::{Cmd, ErrorKind, RedisResult, RedisWrite, Value};

use crate::{Object, RedisConfig, RedisMode, Retention};

const LONG_TTL_FACTOR: u64 = 8;
/// A value's size isn't known until it has arrived, so a get's time is reckoned from this.
const ASSUMED_VALUE_LEN: usize = 32 << 10;
/// Stands for the work of a command, whatever its size.
const COMMAND_WEIGHT: usize = 4 << 10;

pub enum Request {
    Get(Vec<Bytes>),
    Put(Vec<Object>),
    Delete(Vec<Bytes>),
}

impl Request {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Get(keys) | Self::Delete(keys) => keys.is_empty(),
            Self::Put(objects) => objects.is_empty(),
        }
    }

    /// The bytes that it should be given time for.
    pub fn weight(&self) -> usize {
        match self {
            Self::Get(keys) => keys.len() * ASSUMED_VALUE_LEN,
            Self::Put(objects) => objects.iter().map(|put| put.value.len() + COMMAND_WEIGHT).sum(),
            Self::Delete(keys) => keys.len() * COMMAND_WEIGHT,
        }
    }

    /// A get's values, and nothing for the others.
    pub fn answer(&self, replies: Vec<Value>) -> RedisResult<Vec<Option<Bytes>>> {
        let Self::Get(keys) = self else { return Ok(Vec::new()) };
        let mut values = Vec::with_capacity(keys.len());
        for reply in replies {
            let found: Vec<Option<Vec<u8>>> = redis::from_redis_value(reply)?;
            values.extend(found.into_iter().map(|value| value.map(Bytes::from)));
        }
        if values.len() != keys.len() {
            return Err((ErrorKind::UnexpectedReturnType, "MGET miscounted its values").into());
        }
        Ok(values)
    }
}

/// Holds the settings that shape a command.
pub struct Encoder {
    prefix: String,
    ttl_seconds: u64,
    keys_per_command: usize,
}

impl Encoder {
    pub fn new(config: &RedisConfig) -> Self {
        let prefix = &config.key_prefix;
        Self {
            prefix: if prefix.is_empty() { String::new() } else { format!("{prefix}:") },
            ttl_seconds: config.default_ttl_seconds,
            // A cluster refuses a command whose keys are in several slots, as hashed keys are.
            keys_per_command: if config.mode == RedisMode::Cluster { 1 } else { usize::MAX },
        }
    }

    /// Each command's first argument is a key.
    pub fn commands(&self, request: &Request) -> Vec<Cmd> {
        let over = |name, keys: &[Bytes]| {
            keys.chunks(self.keys_per_command).map(|keys| self.command(name, keys, 0)).collect()
        };
        match request {
            Request::Get(keys) => over("MGET", keys),
            Request::Put(objects) => objects.iter().map(|object| self.set(object)).collect(),
            Request::Delete(keys) => over("DEL", keys),
        }
    }

    fn set(&self, Object { key, value, retention }: &Object) -> Cmd {
        let mut command = self.command("SET", std::slice::from_ref(key), value.len());
        command.write_arg(value);
        match (self.ttl_seconds, retention) {
            (0, _) => &mut command,
            (ttl, Retention::Normal) => command.arg("EX").arg(ttl),
            (ttl, Retention::Long) => command.arg("EX").arg(ttl * LONG_TTL_FACTOR),
        };
        command
    }

    /// It has room for a value and a TTL, so that adding them moves nothing.
    fn command(&self, name: &str, keys: &[Bytes], value_len: usize) -> Cmd {
        let keys_len: usize = keys.iter().map(|key| self.prefix.len() + key.len()).sum();
        let mut command = Cmd::with_capacity(keys.len() + 4, keys_len + value_len + 32);
        command.arg(name);
        for key in keys {
            let mut argument = command.writer_for_next_arg();
            for part in [self.prefix.as_bytes(), key] {
                argument.write_all(part).expect("a command is in memory");
            }
        }
        command
    }
}
