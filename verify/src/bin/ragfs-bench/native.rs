//! A hit through a native provider, beside the one SDK call that it makes.

use std::time::Instant;

use futures_lite::future::block_on;
use ragfs_host::Bytes;
use ragfs_providers::native::Name;
use ragfs_providers::{CacheProvider, NativeProvider, Object, ProviderConfig};
use ragfs_verify::harness::{NativeService, value};

use crate::Args;
use crate::report::{Table, Unit, median};

const TARGET: f64 = 0.8;
/// A file two directories down comes with this many tokens.
const TOKENS: usize = 5;

pub fn run(args: &Args) {
    let service = NativeService::start();
    let provider = match service.config(5000) {
        #[cfg(feature = "mooncake")]
        ProviderConfig::Mooncake(config) => NativeProvider::mooncake(&config).unwrap(),
        #[cfg(feature = "yuanrong")]
        ProviderConfig::Yuanrong(config) => NativeProvider::yuanrong(&config).unwrap(),
        other => panic!("{}", other.check_available().unwrap_err()),
    };
    let sdk = block_on(provider.bare()).unwrap();

    let mut table = Table::new(&format!("A hit in {}", service.name), Unit::Cost("µs"));
    for kib in [1, 64, 1024] {
        let object =
            |n| Object::new(format!("{n}"), value("v", if n == 0 { kib << 10 } else { 8 }));
        let objects: Vec<_> = (0..=TOKENS).map(object).collect();
        let keys: Vec<_> = objects.iter().map(|object| object.key.clone()).collect();
        let names: Vec<_> = keys.iter().map(|key| Name::of(key)).collect();
        block_on(provider.put_many(objects)).unwrap();

        let ours = || block_on(provider.get_many(keys.clone())).unwrap();
        let rounds = args.in_turns(|| [time(args, ours), time(args, || sdk.get(&names).unwrap())]);
        table.row(&format!("{kib} KiB"), "the SDK", rounds, Some(TARGET));
    }
    drop(sdk);
    block_on(provider.close()).unwrap();
}

/// The median, in microseconds. A round of all the rows takes twice `--seconds`.
fn time(args: &Args, fetch: impl Fn() -> Vec<Option<Bytes>>) -> f64 {
    let once = |_| {
        let began = Instant::now();
        assert!(fetch().iter().all(Option::is_some));
        began.elapsed().as_secs_f64() * 1e6
    };
    let (began, seconds) = (Instant::now(), f64::from(args.seconds) / 3.0);
    median((0..).take_while(|&run| run < 5 || began.elapsed().as_secs_f64() < seconds).map(once))
}
