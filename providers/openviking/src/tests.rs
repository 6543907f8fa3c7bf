//! The cache over a provider that misbehaves. `verify/tests/openviking` has the real ones.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use ragfs_providers::{CacheProvider, Object, ProviderError};
use serde_json::json;

use crate::cache::Cache;
use crate::params::Params;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mood {
    #[default]
    Well,
    Down,
    /// Writes time out, and are kept to land later.
    Late,
    Hangs,
    Panics,
}

#[derive(Default)]
struct Fake {
    mood: Mutex<Mood>,
    objects: Mutex<HashMap<Bytes, Bytes>>,
    late: Mutex<Vec<(Bytes, Bytes)>>,
}

impl Fake {
    async fn answer(&self) -> Result<(), ProviderError> {
        let mood = *self.mood.lock();
        match mood {
            Mood::Well | Mood::Late => Ok(()),
            Mood::Down => Err(ProviderError::Unavailable("down".into())),
            Mood::Hangs => std::future::pending().await,
            Mood::Panics => panic!("on purpose"),
        }
    }

    fn open(self: &Arc<Self>, dir: &Path, adjust: impl FnOnce(&mut Params)) -> Cache {
        let json = json!({"provider": "memory", "state_dir": dir, "settle_seconds": 0});
        let mut params = Params::parse(json.to_string().as_bytes()).unwrap();
        adjust(&mut params);
        Cache::open_over(&params, |_| Ok(self.clone())).unwrap()
    }
}

#[async_trait]
impl CacheProvider for Fake {
    fn name(&self) -> &'static str {
        "fake"
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn get(&self, key: Bytes) -> Result<Option<Bytes>, ProviderError> {
        self.answer().await.map(|()| self.objects.lock().get(&key).cloned())
    }

    async fn put(&self, Object { key, value, .. }: Object) -> Result<(), ProviderError> {
        if *self.mood.lock() == Mood::Late {
            self.late.lock().push((key, value));
            return Err(ProviderError::Timeout);
        }
        self.answer().await.map(|()| _ = self.objects.lock().insert(key, value))
    }

    async fn delete(&self, key: Bytes) -> Result<(), ProviderError> {
        self.answer().await.map(|()| _ = self.objects.lock().remove(&key))
    }

    async fn close(&self) -> Result<(), ProviderError> {
        Ok(())
    }
}

fn get(cache: &Cache, key: &[u8]) -> Option<Bytes> {
    cache.get(&[key]).remove(0)
}

fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(30), "it never came to hold");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn whatever_the_provider_does_no_life_serves_an_older_value() {
    let mut hits = 0;
    for seed in 0..10 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (fake, dir) = (Arc::<Fake>::default(), tempfile::tempdir().unwrap());
        let (mut truth, mut snapshot) = (HashMap::new(), HashMap::new());
        for life in 0..8 {
            let cache = fake.open(dir.path(), |params| params.deadline = Duration::from_millis(1));
            for step in 0..400 {
                let key = [b'a' + rng.u8(..4)];
                let value = Bytes::from(format!("{life}.{step}"));
                match rng.u8(..40) {
                    0..8 => cache.set(&key, truth.entry(key).insert_entry(value).get(), None),
                    8..10 => _ = (truth.remove(&key), cache.delete(&[&key])),
                    10 => *fake.mood.lock() = [Mood::Down, Mood::Late][rng.usize(..2)],
                    11..14 => *fake.mood.lock() = Mood::Well,
                    14 => snapshot = fake.objects.lock().clone(),
                    15 => *fake.objects.lock() = snapshot.clone(),
                    16 => {
                        let late = fake.late.lock().pop();
                        fake.objects.lock().extend(late);
                    }
                    17 => {
                        let other = truth.get(b"a").cloned().unwrap_or_default();
                        fake.objects.lock().insert("ov:openviking:b".into(), other);
                    }
                    _ => {
                        let found = get(&cache, &key);
                        assert!(
                            found.is_none() || found.as_ref() == truth.get(&key),
                            "seed {seed}"
                        );
                        hits += usize::from(found.is_some());
                    }
                }
            }
            if rng.bool() {
                cache.close().unwrap();
            } else {
                // It crashes between a write to the backend and the invalidation.
                truth.clear();
            }
        }
    }
    assert!(hits > 500, "only {hits} hits");
}

#[test]
fn a_hang_or_a_panic_is_a_miss_and_the_cache_comes_back() {
    for mood in [Mood::Hangs, Mood::Panics] {
        let (fake, dir) = (Arc::<Fake>::default(), tempfile::tempdir().unwrap());
        let cache = fake.open(dir.path(), |params| params.deadline = Duration::from_millis(20));
        cache.set(b"kept", b"1", None);
        cache.set(b"changed", b"1", None);
        *fake.mood.lock() = mood;
        cache.set(b"changed", b"2", None);
        assert_eq!(get(&cache, b"kept"), None);
        assert!(cache.ping().is_err());
        *fake.mood.lock() = Mood::Well;
        eventually(|| get(&cache, b"kept").is_some_and(|value| value == "1"));
        assert_eq!(get(&cache, b"changed"), None);
    }
}

#[test]
fn a_fill_that_raced_with_another_process_is_not_kept() {
    let (fake, dirs) = (Arc::<Fake>::default(), [(); 2].map(|()| tempfile::tempdir().unwrap()));
    let settle = |params: &mut Params| params.settle = Duration::from_secs(3600);
    let [reader, writer] = dirs.each_ref().map(|dir| fake.open(dir.path(), settle));
    assert_eq!(get(&reader, b"file"), None);
    writer.set(b"file", b"new", None);
    assert_eq!(get(&writer, b"file").unwrap(), "new");
    // Another of the reader's threads takes the lease before the fill comes.
    reader.delete(&[b"other"]);
    reader.set(b"file", b"old", None);
    assert_eq!([get(&reader, b"file"), get(&writer, b"file")], [None, None]);
}

#[test]
fn a_write_during_an_outage_is_announced_afterwards() {
    for closes in [false, true] {
        let (fake, dirs) = (Arc::<Fake>::default(), [(); 2].map(|()| tempfile::tempdir().unwrap()));
        let [writer, holder] = dirs.each_ref().map(|dir| fake.open(dir.path(), |_| {}));
        holder.set(b"file", b"old", None);
        assert_eq!(get(&holder, b"file").unwrap(), "old");
        *fake.mood.lock() = Mood::Down;
        writer.delete(&[b"file"]);
        *fake.mood.lock() = Mood::Well;
        if closes {
            writer.close().unwrap();
        }
        eventually(|| get(&holder, b"file").is_none());
    }
}

#[test]
fn a_full_ledger_keeps_the_longest_lived() {
    let (fake, dir) = (Arc::<Fake>::default(), tempfile::tempdir().unwrap());
    let cache = fake.open(dir.path(), |params| params.max_entries = 1024);
    cache.set(b"lasting", b"1", None);
    let keys: Vec<_> = (0..5000_u32).map(u32::to_le_bytes).collect();
    keys.iter().for_each(|key| cache.set(key, key, Some(Duration::from_secs(600))));
    let kept = keys.iter().filter(|key| get(&cache, *key).is_some()).count();
    assert!((700..1024).contains(&kept), "{kept}");
    assert_eq!(get(&cache, b"lasting").unwrap(), "1");
}

#[test]
fn a_shorter_time_to_live_starts_cold() {
    let (fake, dir) = (Arc::<Fake>::default(), tempfile::tempdir().unwrap());
    for (hours, is_warm) in [(2, false), (3, true), (1, false)] {
        let cache = fake.open(dir.path(), |params| params.ttl = Duration::from_hours(hours));
        assert_eq!(get(&cache, b"file").is_some(), is_warm, "{hours}");
        cache.set(b"file", b"1", None);
        cache.close().unwrap();
    }
}

#[test]
fn a_run_under_another_provider_makes_the_next_start_cold() {
    let [(store, in_store), (other, in_home)] =
        [(); 2].map(|()| (Arc::<Fake>::default(), tempfile::tempdir().unwrap()));
    let finds_its_last_value = |is_store: bool| {
        let cache = match is_store {
            true => store.open(in_store.path(), |params| {
                params.other_state_dir = Some(in_home.path().into());
            }),
            false => other.open(in_home.path(), |_| {}),
        };
        let is_found = get(&cache, b"file").is_some();
        cache.set(b"file", b"1", None);
        std::thread::sleep(Duration::from_millis(20));
        cache.close().unwrap();
        is_found
    };
    let found = [true, true, false, false, true, true, false].map(finds_its_last_value);
    assert_eq!(found, [false, true, false, true, false, true, false]);
}
