//! A provider that fails, hangs, delays, drops, brings back and swaps objects.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures_lite::future::{pending, yield_now};
use ragfs_fs::{Bytes, async_trait};
use ragfs_providers::{CacheProvider, Object, ProviderError};

pub struct Hostile {
    is_shared: bool,
    /// The chance that a call fails or hangs.
    failures: f64,
    /// The chance that one does the wrong thing, and reports success.
    lies: f64,
    state: Mutex<State>,
}

struct State {
    rng: fastrand::Rng,
    objects: BTreeMap<Bytes, Bytes>,
    /// Everything ever put, also by calls that failed.
    past: Vec<Object>,
}

impl Hostile {
    pub fn new(seed: u64, is_shared: bool, failures: f64, lies: f64) -> Arc<Self> {
        let state = State {
            rng: fastrand::Rng::with_seed(seed),
            objects: BTreeMap::new(),
            past: Vec::new(),
        };
        Arc::new(Self { is_shared, failures, lies, state: state.into() })
    }

    /// Loses an object, which any provider may.
    pub fn evict(&self) {
        let State { rng, objects, .. } = &mut *self.state.lock().unwrap();
        if let Some(key) = rng.choice(objects.keys()).cloned() {
            objects.remove(&key);
        }
    }

    async fn call<T>(
        &self,
        effect: impl FnOnce(&mut State, bool) -> T,
    ) -> Result<T, ProviderError> {
        let roll = || self.state.lock().unwrap().rng.f64();
        while roll() < 0.6 {
            yield_now().await;
        }
        let (is_lie, fate) = (roll() < self.lies, roll() / self.failures);
        let outcome = effect(&mut self.state.lock().unwrap(), is_lie || fate < 0.5);
        while roll() < 0.6 {
            yield_now().await;
        }
        match fate {
            ..0.1 => pending().await,
            ..1.0 => Err(ProviderError::Unavailable("injected".into())),
            _ => Ok(outcome),
        }
    }
}

impl State {
    fn tamper(&mut self, key: &Bytes) {
        let earlier: Vec<_> = self.past.iter().filter(|object| object.key == *key).collect();
        match self.rng.u8(..6) {
            0 => drop(self.objects.remove(key)),
            1 => self.objects.extend(
                self.rng.choice(&self.past).map(|other| (key.clone(), other.value.clone())),
            ),
            2 => self.objects.entry(key.clone()).or_default().truncate(self.rng.usize(..40)),
            3 => {
                let snapshot = &self.past[..self.rng.usize(..=self.past.len())];
                self.objects = snapshot
                    .iter()
                    .map(|object| (object.key.clone(), object.value.clone()))
                    .collect();
            }
            _ => self
                .objects
                .extend(self.rng.choice(earlier).map(|old| (key.clone(), old.value.clone()))),
        }
    }
}

#[async_trait]
impl CacheProvider for Hostile {
    fn name(&self) -> &'static str {
        "hostile"
    }

    fn is_shared(&self) -> bool {
        self.is_shared
    }

    async fn get(&self, key: Bytes) -> Result<Option<Bytes>, ProviderError> {
        let get = |state: &mut State, misbehaves| {
            if misbehaves {
                state.tamper(&key);
            }
            state.objects.get(&key).cloned()
        };
        self.call(get).await
    }

    async fn put(&self, object: Object) -> Result<(), ProviderError> {
        let put = |state: &mut State, misbehaves: bool| {
            state.objects.extend((!misbehaves).then(|| (object.key.clone(), object.value.clone())));
            state.past.push(object);
        };
        self.call(put).await
    }

    async fn delete(&self, key: Bytes) -> Result<(), ProviderError> {
        self.call(|state, misbehaves| state.objects.retain(|other, _| misbehaves || *other != key))
            .await
    }

    async fn close(&self) -> Result<(), ProviderError> {
        Ok(())
    }
}
