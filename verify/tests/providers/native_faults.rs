//! The faults of the real SDKs that only come by chance, made to order.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use futures_lite::future::{block_on, poll_once};
use ragfs_host::Bytes;
use ragfs_providers::native::{Name, NativeProvider, Profile, Result, Sdk};
use ragfs_providers::{CacheProvider, Object, ProviderError};

#[derive(Default)]
struct Fake {
    stored: Mutex<HashMap<Name, Bytes>>,
    /// The next put fails, and its frames go to `in_flight`.
    loses_a_put: AtomicBool,
    in_flight: Mutex<HashMap<Name, Bytes>>,
    /// A put waits for this.
    gate: Mutex<()>,
    puts: AtomicUsize,
}

impl Sdk for Fake {
    fn get(&self, names: &[Name]) -> Result<Vec<Option<Bytes>>> {
        Ok(names.iter().map(|name| self.stored.lock().unwrap().get(name).cloned()).collect())
    }

    fn put(&self, names: &[Name], frames: &[Vec<u8>]) -> Result<()> {
        self.puts.fetch_add(1, SeqCst);
        drop(self.gate.lock().unwrap());
        let frames = names.iter().copied().zip(frames.iter().cloned().map(Bytes::from));
        if self.loses_a_put.swap(false, SeqCst) {
            self.in_flight.lock().unwrap().extend(frames);
            return Err(ProviderError::Timeout);
        }
        self.stored.lock().unwrap().extend(frames);
        Ok(())
    }

    fn delete(&self, names: &[Name]) -> Result<()> {
        self.stored.lock().unwrap().retain(|name, _| !names.contains(name));
        Ok(())
    }
}

fn open(deadline_ms: u64) -> (Arc<Fake>, NativeProvider) {
    let (fake, deadline) = (Arc::new(Fake::default()), Duration::from_millis(deadline_ms));
    let (sdk, profile) =
        (fake.clone(), Profile { name: "fake", threads: 2, deadline, max_frame: 100 });
    (fake, NativeProvider::start(profile, move || Ok(sdk.clone() as _)).unwrap())
}

fn get(provider: &NativeProvider, key: &'static str) -> Option<Bytes> {
    block_on(provider.get(key.into())).unwrap()
}

fn put(provider: &NativeProvider, key: &'static str, value: &'static str) -> Result<()> {
    block_on(provider.put(Object::new(key, value)))
}

#[test]
fn bytes_that_are_torn_cut_or_another_keys_are_a_miss() {
    let (fake, provider) = open(60_000);
    put(&provider, "a", "one").and(put(&provider, "b", "two")).unwrap();
    let [a, b] = [b"a", b"b"].map(|key| fake.stored.lock().unwrap()[&Name::of(key)].clone());
    let flipped = (0..a.len()).map(|at| [&a[..at], &[a[at] ^ 1], &a[at + 1..]].concat().into());
    let cut = (0..a.len()).flat_map(|at| [a.slice(..at), a.slice(at + 1..)]);
    for wrong in flipped.chain(cut).chain([b]) {
        fake.stored.lock().unwrap().insert(Name::of(b"a"), wrong);
        assert_eq!(get(&provider, "a"), None);
    }
    let large = Object::new("a", vec![0; 100]);
    assert_eq!(block_on(provider.put(large)), Err(ProviderError::TooLarge));
}

#[test]
fn a_failed_put_that_lands_over_a_later_one_is_a_miss() {
    let (fake, provider) = open(60_000);
    put(&provider, "other", "stays").unwrap();
    fake.loses_a_put.store(true, SeqCst);
    put(&provider, "key", "old").unwrap_err();
    put(&provider, "key", "new").unwrap();
    assert_eq!(get(&provider, "key").unwrap(), "new");
    fake.stored.lock().unwrap().extend(fake.in_flight.lock().unwrap().drain());
    assert_eq!((get(&provider, "key"), get(&provider, "other")), (None, Some("stays".into())));
}

#[test]
fn a_put_whose_caller_left_keeps_its_key_until_it_ends() {
    let (fake, provider) = open(60_000);
    get(&provider, "key");
    let gate = fake.gate.lock().unwrap();
    let mut first = provider.put(Object::new("key", "old"));
    while fake.puts.load(SeqCst) == 0 {
        assert_eq!(block_on(poll_once(&mut first)), None);
        thread::yield_now();
    }
    drop(first);
    let mut delete = provider.delete("key".into());
    assert_eq!(block_on(poll_once(&mut delete)), None);
    // The other thread is free, and has passed over the delete.
    assert_eq!(get(&provider, "key"), None);
    drop(gate);
    block_on(delete).unwrap();
    block_on(provider.close()).unwrap();
    assert!(fake.stored.lock().unwrap().is_empty());
}

#[test]
fn a_hung_sdk_gets_no_more_calls_than_there_are_threads_and_is_dropped_by_close() {
    let (fake, provider) = open(50);
    let gate = fake.gate.lock().unwrap();
    for key in (0..).map(|n: u32| n.to_string()) {
        assert_eq!(block_on(provider.put(Object::new(key, ""))), Err(ProviderError::Timeout));
        if fake.puts.load(SeqCst) == 2 {
            break;
        }
        thread::sleep(Duration::from_millis(10));
    }
    for _ in 0..1000 {
        assert_eq!(put(&provider, "key", "lost"), Err(ProviderError::Timeout));
    }
    drop(gate);
    while block_on(provider.get("key".into())) != Ok(None) {
        thread::sleep(Duration::from_millis(10));
    }
    block_on(provider.close()).unwrap();
    drop(provider);
    assert_eq!((fake.puts.load(SeqCst), Arc::strong_count(&fake)), (2, 1));
}

#[test]
fn calls_that_have_begun_end_when_a_probe_finds_the_sdk_hung() {
    let (fake, provider) = open(30_000);
    get(&provider, "connected");
    let (gate, began) = (fake.gate.lock().unwrap(), std::time::Instant::now());
    let [one, other] = ["one", "other"].map(|key| provider.put(Object::new(key, "")));
    let outcomes = block_on(futures_lite::future::zip(one, other));
    assert_eq!(outcomes, (Err(ProviderError::Timeout), Err(ProviderError::Timeout)));
    assert!(began.elapsed() < Duration::from_secs(30), "they waited for their deadline");
    drop(gate);
}
