//! A client: random requests, each checked against the model.

use std::sync::LazyLock;
use std::task::Poll;

use ragfs_core::{Error, Key, Mutation, Seen};

use super::Machine;
use super::model::{Began, Model, Put};
use super::requests::{self, SimEngine, is_held};
use super::scheduler::Wait;
use super::world::World;

pub(super) const MAX_KEYS: usize = 128;
/// Plain keys, a host's own, and those of two successive holdings of a cluster's arc.
const SPACES: [u64; 4] = [Key::PUBLIC, Key::PRIVATE, 1 << 62 | 12_345, 1 << 62 | 12_346];

/// The same bytes come in each of the spaces. The first are empty.
pub(super) fn name(key: usize) -> Key<'static> {
    static BYTES: LazyLock<[String; MAX_KEYS]> =
        LazyLock::new(|| std::array::from_fn(|n| n.to_string().repeat(n.min(1) + n % 5)));
    Key { bytes: BYTES[key / SPACES.len()].as_bytes(), space: SPACES[key % SPACES.len()] }
}

/// What a peek saw, and where its key stood in the model then.
type Condition = (Seen, Began);

pub(super) struct Client<'a> {
    pub world: &'a World<'a>,
    pub engine: &'a SimEngine<'a>,
}

impl Client<'_> {
    /// Makes that many requests, or fewer if the store closes.
    pub async fn run(&self, requests: u64) -> Result<(), Error> {
        let world = self.world;
        let (get_share, delete_share) = (10 + world.below(60), world.below(30));
        for _ in 0..requests {
            let keys = world.model.borrow().keys() as u64;
            let key = (world.below(keys) >> world.below(3)) as usize;
            let condition = if world.chance(0.15) { Some(self.peek(key).await?) } else { None };
            match world.below(100) {
                _ if world.chance(0.001) => self.clear().await?,
                lot if lot < get_share => self.get(key).await?,
                lot if lot < get_share + delete_share => self.delete(key, condition).await?,
                _ => self.put(key, condition).await?,
            }
            world.count("requests", 1);
            self.pause(0.02).await;
        }
        Ok(())
    }

    pub async fn get(&self, key: usize) -> Result<(), Error> {
        let world = self.world;
        let began = world.model.borrow().begin_get(key, world.elapsed());
        let (value, moves) = requests::get(self.engine, name(key)).await?;
        if world.is_dead() {
            return Ok(());
        }
        let shown = value.as_deref().map(|value| value.split(|&byte| byte == b';').next());
        world.step(format_args!("get {key}: {:?}", shown.flatten().map(String::from_utf8_lossy)));
        let mut model = world.model.borrow_mut();
        let version = value.map(|value| model.check_hit(key, &began, &value));
        if version.is_none() {
            self.check_miss(&mut model, key, &began);
        }
        world.digest((key, version));
        world.count("hits", version.is_some().into());
        world.count("reads that lost a race", moves);
        Ok(())
    }

    async fn peek(&self, key: usize) -> Result<Condition, Error> {
        let world = self.world;
        let began = world.model.borrow().begin_get(key, world.elapsed());
        let seen = requests::peek(self.engine, name(key)).await?;
        world.step(format_args!("peek {key}: {seen:?}"));
        match seen.head {
            _ if world.is_dead() => {}
            Some(head) => world.model.borrow().check_head(key, head, world.elapsed()),
            None => self.check_miss(&mut world.model.borrow_mut(), key, &began),
        }
        let ended = world.model.borrow().begin_get(key, world.elapsed());
        self.pause(0.1).await;
        Ok((seen, ended))
    }

    fn check_miss(&self, model: &mut Model, key: usize, began: &Began) {
        let (now, appended) = (self.world.elapsed(), self.engine.usage().appended_bytes);
        model.check_miss(key, began, now, appended, is_held(self.engine, name(key)));
    }

    async fn put(&self, key: usize, condition: Option<Condition>) -> Result<(), Error> {
        let (world, engine) = (self.world, self.engine);
        let Err(Error::ValueTooLarge { max, .. }) =
            engine.check_put(name(key).bytes.len(), usize::MAX)
        else {
            panic!("a value of any length is accepted");
        };
        let len = world.below(max as u64) as usize >> world.below(7);
        let ttl = world.chance(0.1).then(|| world.below(3_000));
        let put = Put {
            version: world.next_version.replace(world.next_version.get() + 1),
            len: if world.chance(0.02) { max } else { len.max(Put::MIN_LEN) },
            ttl,
            began: world.elapsed(),
            expires: ttl.map(|ttl| engine.now() + ttl),
            appended: engine.usage().appended_bytes,
        };
        let value = put.value(key);
        let start = |ttl| engine.put(name(key), &value, ttl).expect("it fits");
        let mutation = match world.below(20) {
            0 => start(ttl).favoured(),
            1 => start(Some(1)).expiring(put.expires),
            _ => start(ttl),
        };
        self.mutate(key, Some(put), mutation, condition).await
    }

    async fn delete(&self, key: usize, condition: Option<Condition>) -> Result<(), Error> {
        let delete = self.engine.delete(name(key)).expect("the key is short");
        self.mutate(key, None, delete, condition).await
    }

    async fn mutate(
        &self,
        key: usize,
        put: Option<Put>,
        mut mutation: Mutation<'_, &Machine>,
        condition: Option<Condition>,
    ) -> Result<(), Error> {
        let world = self.world;
        if let Some((seen, _)) = condition {
            mutation = mutation.only_at(seen.version);
        }
        let outcome = loop {
            let must_fail = condition.as_ref().is_some_and(|it| self.is_outdated(key, it));
            if let Poll::Ready(outcome) = mutation.poll() {
                let has_applied = matches!(outcome, Ok(()) | Err(Error::Storage));
                assert!(
                    !(must_fail && has_applied),
                    "lost update: key {key} changed since the peek"
                );
                break outcome;
            } else if world.chance(0.01) {
                world.step(format_args!("cancel key {key}: {put:?}"));
                return Ok(());
            } else if world.chance(0.005) {
                // A client that stops polling must not hold up the others for ever.
                world.waits.wait(Wait::Until(world.elapsed() + 2_000)).await;
            } else {
                world.waits.for_writers_wake(mutation.log()).await;
            }
        };
        let is_acknowledged = !world.is_dead();
        world.step(format_args!(
            "set key {key} to {put:?}: {outcome:?}, acknowledged: {is_acknowledged}"
        ));
        world.digest((key, outcome.is_ok()));
        let effect = match outcome {
            Ok(()) => put,
            Err(Error::Storage) if !world.is_strict => None,
            Err(Error::Changed) if condition.is_some() => {
                world.count("conditions that failed", 1);
                return Ok(());
            }
            Err(Error::Closed) => return Err(Error::Closed),
            Err(error) => panic!("key {key} was refused for no reason: {error}"),
        };
        world.count("conditions that held", condition.is_some().into());
        world.model.borrow_mut().change(key, effect, world.elapsed(), is_acknowledged);
        Ok(())
    }

    /// A key that had no value and again has none is as good as unchanged.
    fn is_outdated(&self, key: usize, (seen, since): &Condition) -> bool {
        self.world.model.borrow().has_changed(key, since)
            && (seen.head.is_some() || is_held(self.engine, name(key)))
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

    /// Gives others a turn, and with that chance a long one.
    async fn pause(&self, chance: f64) {
        let world = self.world;
        let pause = if world.chance(chance) { world.below(1_500) } else { 0 };
        world.waits.wait(Wait::Until(world.elapsed() + pause)).await;
    }
}
