//! Whether one key's history is linearizable.
//!
//! No two writes have the same value, so there is no need to search. A write and its reads must
//! take effect in one run, which pins that run to a zone of time, and the history is linearizable
//! unless two zones clash (Gibbons and Korach, "Testing shared memories", 1997). A delete is a
//! write that nobody can read. Misses are left out, as one is always allowed.

/// On any clock that all clients share. What happens at one time is concurrent.
pub type Time = u64;

/// A write that has had no answer may take effect at any later time, or never.
const NEVER: Time = Time::MAX;

/// The writes of one key, numbered from 0, and what reads have seen of them.
#[derive(Default)]
pub struct Register(Vec<Zone>);

/// Of a write and its reads together.
#[derive(Clone, Copy)]
struct Zone {
    write_began: Time,
    first_end: Time,
    last_beginning: Time,
}

impl Zone {
    /// Whether the value must have been the key's from `first_end` until `last_beginning`.
    /// If not, a single instant between the two will do.
    fn is_held(&self) -> bool {
        self.first_end < self.last_beginning
    }
}

impl Register {
    /// A write is about to be sent. Returns its number.
    pub fn begin_write(&mut self, now: Time) -> usize {
        self.0.push(Zone { write_began: now, first_end: NEVER, last_beginning: now });
        self.0.len() - 1
    }

    /// It has been answered as done.
    pub fn acknowledge(&mut self, write: usize, now: Time) {
        self.0[write].first_end = self.0[write].first_end.min(now);
    }

    /// A read has returned its value.
    pub fn read(&mut self, write: usize, began: Time, ended: Time) {
        self.acknowledge(write, ended);
        self.0[write].last_beginning = self.0[write].last_beginning.max(began);
    }

    /// Names the writes that no order explains.
    pub fn check(&self) -> Result<(), String> {
        if let Some(write) = self.0.iter().position(|zone| zone.first_end < zone.write_began) {
            return Err(format!("write {write} was read before it began"));
        }
        let (mut held, brief): (Vec<_>, Vec<_>) =
            self.0.iter().enumerate().partition(|(_, zone)| zone.is_held());
        held.sort_by_key(|(_, zone)| zone.first_end);
        let clash = |old, new| Err(format!("write {old} was read after write {new} replaced it"));
        for &[(old, earlier), (new, later)] in held.array_windows() {
            if later.first_end < earlier.last_beginning {
                return clash(old, new);
            }
        }
        for (new, zone) in brief {
            let before = held.partition_point(|(_, held)| held.first_end < zone.last_beginning);
            if let Some(&(old, around)) = held[..before].last()
                && zone.first_end < around.last_beginning
            {
                return clash(old, new);
            }
        }
        Ok(())
    }
}
