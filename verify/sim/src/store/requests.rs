//! Gets and peeks, carried out as a host does.

use ragfs_core::{Disk, DiskRead, Engine, Error, Fetched, Key, Lookup, Peek, Seen};

use super::Machine;
use super::scheduler::Wait;

pub(super) type SimEngine<'a> = Engine<&'a Machine>;

/// Whether the store has the key, asked without counting as a hit.
pub(super) fn is_held(engine: &SimEngine, key: Key) -> bool {
    matches!(engine.get(key, 0, |_| ()), Ok(Lookup::Over(_)))
}

/// Also returns how often the record moved.
pub(super) async fn get(
    engine: &SimEngine<'_>,
    key: Key<'_>,
) -> Result<(Option<Vec<u8>>, u64), Error> {
    for moves in 0..10_000 {
        let fetch = match engine.get(key, usize::MAX, <[u8]>::to_vec)? {
            Lookup::Hit(value) => return Ok((Some(value), moves)),
            Lookup::Miss | Lookup::Over(_) => return Ok((None, moves)),
            Lookup::Fetch(fetch) => fetch,
        };
        let buf = read(engine.platform(), fetch.buffer_len(), |buf| fetch.start(buf)).await;
        match fetch.finish(buf.as_deref()) {
            Fetched::Hit(range) => return Ok((buf.map(|buf| buf[range].to_vec()), moves)),
            Fetched::Miss => return Ok((None, moves)),
            Fetched::Moved => {}
        }
    }
    panic!("livelock: a get never finds its record in place");
}

pub(super) async fn peek(engine: &SimEngine<'_>, key: Key<'_>) -> Result<Seen, Error> {
    for _ in 0..10_000 {
        let fetch = match engine.peek(key)? {
            Peek::Seen(seen) => return Ok(seen),
            Peek::Fetch(fetch) => fetch,
        };
        let buf = read(engine.platform(), fetch.buffer_len(), |buf| fetch.start(buf)).await;
        if let Some(seen) = fetch.finish(buf.as_deref()) {
            return Ok(seen);
        }
    }
    panic!("livelock: a peek never finds its record in place");
}

async fn read<Reads: Iterator<Item = DiskRead>>(
    mut machine: &Machine,
    len: usize,
    start: impl FnOnce(&mut [u8]) -> Reads,
) -> Option<Vec<u8>> {
    // Now and then a read is held up for as long as the log takes to wrap.
    let delay = if machine.chance(0.02) { machine.below(100) } else { 0 };
    let mut buf = vec![0; len];
    machine.waits.wait(Wait::Turn).await;
    for read in start(&mut buf) {
        machine.waits.wait(Wait::Until(machine.elapsed() + delay)).await;
        machine.read(read.offset, &mut buf[read.range]).await.ok()?;
    }
    Some(buf)
}
