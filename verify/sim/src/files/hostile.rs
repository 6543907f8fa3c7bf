//! A provider that fails, hangs, delays, loses, damages, brings back and mixes up objects.

use std::collections::BTreeMap;
use std::sync::Mutex;

use futures_lite::future::{pending, yield_now};
use ragfs_fs::{Bytes, async_trait};
use ragfs_providers::{CacheProvider, Object, ProviderError};

/// How bad it is. The best of them still takes its time, and evicts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Temper {
    pub is_shared: bool,
    /// The chance that an object is evicted before a call.
    pub evictions: f64,
    /// The chance that a call fails or hangs. It may take effect all the same, and a put even later.
    pub failures: f64,
    /// The chance that one does the wrong thing, and reports success.
    pub lies: f64,
}

pub(super) struct Hostile {
    temper: Temper,
    state: Mutex<State>,
}

struct State {
    rng: fastrand::Rng,
    objects: BTreeMap<Bytes, Bytes>,
    /// Everything ever put.
    past: Vec<(Bytes, Bytes)>,
    /// Puts that failed, and have yet to land.
    late: Vec<(Bytes, Bytes)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Conduct {
    Proper,
    Lying,
    /// The call fails before it takes effect.
    Cut,
}

impl Hostile {
    pub fn new(seed: u64, temper: Temper) -> Self {
        let (objects, past, late) = Default::default();
        let state = State { rng: fastrand::Rng::with_seed(seed), objects, past, late };
        Self { temper, state: state.into() }
    }

    async fn call<T>(
        &self,
        effect: impl FnOnce(&mut State, Conduct) -> T,
    ) -> Result<T, ProviderError> {
        let chance = |probability| self.state.lock().unwrap().rng.f64() < probability;
        let dawdle = || async {
            while chance(0.6) {
                yield_now().await;
            }
        };
        dawdle().await;
        let fails = chance(self.temper.failures);
        let conduct = match () {
            () if fails && chance(0.5) => Conduct::Cut,
            () if chance(self.temper.lies) => Conduct::Lying,
            () => Conduct::Proper,
        };
        let outcome = effect(self.state.lock().unwrap().drift(self.temper.evictions), conduct);
        dawdle().await;
        match fails {
            true if chance(0.1) => pending().await,
            true => Err(ProviderError::Unavailable("injected".into())),
            false => Ok(outcome),
        }
    }
}

impl State {
    /// What happens between two calls.
    fn drift(&mut self, evictions: f64) -> &mut Self {
        if self.rng.f64() < evictions
            && let Some(key) = self.rng.choice(self.objects.keys()).cloned()
        {
            self.objects.remove(&key);
        }
        if self.rng.u8(..40) == 0 {
            self.objects.extend(self.late.pop());
        }
        self
    }

    fn tamper(&mut self, key: &Bytes) {
        let Self { rng, objects, past, .. } = self;
        let mut value = objects.remove(key).map(Vec::from).unwrap_or_default();
        let at = rng.usize(..=value.len());
        let swapped = match rng.u8(..7) {
            0 => return,
            1 => rng.choice(past.iter()),
            2 => {
                value.truncate(at);
                None
            }
            3 => {
                value.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << rng.u8(..8));
                None
            }
            4 => return *objects = past[..rng.usize(..=past.len())].iter().cloned().collect(),
            _ => rng.choice(Vec::from_iter(past.iter().filter(|(other, _)| other == key))),
        };
        objects.insert(key.clone(), swapped.map_or(value.into(), |(_, other)| other.clone()));
    }
}

#[async_trait]
impl CacheProvider for Hostile {
    fn name(&self) -> &'static str {
        "hostile"
    }

    fn is_shared(&self) -> bool {
        self.temper.is_shared
    }

    async fn get(&self, key: Bytes) -> Result<Option<Bytes>, ProviderError> {
        let get = |state: &mut State, conduct| {
            if conduct == Conduct::Lying {
                state.tamper(&key);
            }
            state.objects.get(&key).cloned()
        };
        self.call(get).await
    }

    async fn put(&self, Object { key, value, .. }: Object) -> Result<(), ProviderError> {
        let put = |state: &mut State, conduct| {
            state.past.push((key.clone(), value.clone()));
            match conduct {
                Conduct::Proper => drop(state.objects.insert(key, value)),
                Conduct::Cut if state.rng.bool() => state.late.push((key, value)),
                Conduct::Cut | Conduct::Lying => {}
            }
        };
        self.call(put).await
    }

    async fn delete(&self, key: Bytes) -> Result<(), ProviderError> {
        let delete = |state: &mut State, conduct| {
            if conduct == Conduct::Proper {
                state.objects.remove(&key);
            }
        };
        self.call(delete).await
    }

    async fn close(&self) -> Result<(), ProviderError> {
        Ok(())
    }
}
