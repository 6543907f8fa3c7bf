//! A client: random requests, each checked against the model.

use ragfs_core::{Disk, Engine, Error, Fetched, Lookup, Mutation};

use super::Machine;
use super::model::Put;
use super::scheduler::Wait;
use super::world::World;

pub(super) type SimEngine<'a> = Engine<&'a Machine>;

pub(super) fn key_bytes(key: usize) -> Vec<u8> {
    // The first key is the empty one.
    key.to_string().repeat(key.min(1) + key % 5).into_bytes()
}

/// Whether the store has the key, asked without counting as a hit.
pub(super) fn is_held(engine: &SimEngine, key: usize) -> bool {
    matches!(engine.get(&key_bytes(key), 0, |_| ()), Ok(Lookup::Over(_)))
}

/// A whole get, as a host does it. Also returns how often the record moved.
pub(super) async fn get(
    engine: &SimEngine<'_>,
    key: &[u8],
) -> Result<(Option<Vec<u8>>, u64), Error> {
    let mut disk = *engine.platform();
    let mut moves = 0;
    loop {
        let fetch = match engine.get(key, usize::MAX, <[u8]>::to_vec)? {
            Lookup::Hit(value) => return Ok((Some(value), moves)),
            Lookup::Miss | Lookup::Over(_) => return Ok((None, moves)),
            Lookup::Fetch(fetch) => fetch,
        };
        // Now and then a read is held up for as long as the log takes to wrap.
        let delay = if disk.chance(0.02) { disk.below(100) } else { 0 };
        let mut buf = vec![0; fetch.buffer_len()];
        disk.waits.wait(Wait::Turn).await;
        let mut is_read = true;
        for read in fetch.start(&mut buf) {
            disk.waits.wait(Wait::Until(disk.elapsed() + delay)).await;
            is_read &= disk.read(read.offset, &mut buf[read.range]).await.is_ok();
        }
        match fetch.finish(is_read.then_some(&buf)) {
            Fetched::Hit(range) => return Ok((Some(buf[range].to_vec()), moves)),
            Fetched::Miss => return Ok((None, moves)),
            Fetched::Moved => moves += 1,
        }
    }
}

pub(super) struct Client<'a> {
    pub world: &'a World,
    pub engine: &'a SimEngine<'a>,
}

impl Client<'_> {
    /// Makes that many requests, or fewer if the store closes.
    pub async fn run(&self, requests: u64) {
        let world = self.world;
        let (get_share, delete_share) = (10 + world.below(60), world.below(30));
        for _ in 0..requests {
            let keys = world.model.borrow().keys() as u64;
            let key = (world.below(keys) >> world.below(3)) as usize;
            let outcome = match world.below(100) {
                _ if world.chance(0.001) => self.clear().await,
                lot if lot < get_share => self.get(key).await,
                lot if lot < get_share + delete_share => self.delete(key).await,
                _ => self.put(key).await,
            };
            if outcome.is_err() {
                return;
            }
            world.coverage.borrow_mut().requests += 1;
            let pause = if world.chance(0.02) { world.below(1_500) } else { 0 };
            world.waits.wait(Wait::Until(world.elapsed() + pause)).await;
        }
    }

    pub async fn get(&self, key: usize) -> Result<(), Error> {
        let world = self.world;
        let began = world.model.borrow().begin_get(key, world.elapsed());
        let (value, moves) = get(self.engine, &key_bytes(key)).await?;
        if world.is_dead() {
            return Ok(());
        }
        let shown = value.as_deref().map(|value| value.split(|&byte| byte == b';').next());
        world.step(format_args!("get {key}: {:?}", shown.flatten().map(String::from_utf8_lossy)));
        let mut model = world.model.borrow_mut();
        let version = value.map(|value| model.check_hit(key, &began, &value));
        if version.is_none() {
            let appended = self.engine.usage().appended_bytes;
            model.check_miss(key, &began, world.elapsed(), appended, is_held(self.engine, key));
        }
        world.digest((key, version));
        let mut coverage = world.coverage.borrow_mut();
        coverage.hits += u64::from(version.is_some());
        coverage.reads_that_lost_a_race += moves;
        Ok(())
    }

    async fn put(&self, key: usize) -> Result<(), Error> {
        let world = self.world;
        let name = key_bytes(key);
        let max_len = (world.layout.max_record / 16 * 16 - 32 - name.len()) as u64;
        let put = Put {
            version: world.next_version.replace(world.next_version.get() + 1),
            len: if world.chance(0.02) { max_len } else { world.below(max_len) >> world.below(7) }
                as usize,
            ttl: world.chance(0.1).then(|| world.below(3_000)),
            began: world.elapsed(),
            appended: self.engine.usage().appended_bytes,
        };
        let value = put.value(key);
        self.mutate(key, Some(put), self.engine.put(&name, &value, put.ttl).expect("it fits")).await
    }

    async fn delete(&self, key: usize) -> Result<(), Error> {
        self.mutate(key, None, self.engine.delete(&key_bytes(key)).expect("the key is short")).await
    }

    async fn mutate<'m>(
        &self,
        key: usize,
        put: Option<Put>,
        mut mutation: Mutation<'m, &Machine>,
    ) -> Result<(), Error> {
        let world = self.world;
        let outcome = loop {
            match mutation.poll() {
                std::task::Poll::Ready(outcome) => break outcome,
                _ if world.chance(0.01) => {
                    world.step(format_args!("cancel key {key}: {put:?}"));
                    return Ok(());
                }
                // A client that stops polling must not hold up the others for ever.
                _ if world.chance(0.005) => {
                    world.waits.wait(Wait::Until(world.elapsed() + 2_000)).await
                }
                _ => world.waits.for_writers_wake(mutation.log()).await,
            }
        };
        let is_acknowledged = !world.is_dead();
        world.step(format_args!(
            "set key {key} to {put:?}: {outcome:?}, acknowledged: {is_acknowledged}"
        ));
        let effect = match outcome {
            Ok(()) => put,
            Err(Error::Storage) => None,
            Err(error) => return Err(error),
        };
        world.model.borrow_mut().change(key, effect, world.elapsed(), is_acknowledged);
        world.digest((key, outcome.is_ok()));
        Ok(())
    }

    async fn clear(&self) -> Result<(), Error> {
        let world = self.world;
        let clear = self.engine.clear()?;
        world.step(format_args!("clear begins"));
        let floors = world.model.borrow_mut().begin_clear();
        for log in 0..self.engine.logs() {
            while clear.poll(log).is_pending() {
                world.waits.for_writers_wake(log).await;
            }
        }
        world.step(format_args!("clear ends"));
        world.model.borrow_mut().end_clear(&floors);
        Ok(())
    }
}
