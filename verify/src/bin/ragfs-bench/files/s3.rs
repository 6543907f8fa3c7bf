//! Requests and time over an S3 server that is 20 ms away, with the store as the provider.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use futures_lite::future::block_on;
use ragfs_fs::backend::S3Fs;
use ragfs_host::Options;
use ragfs_providers::StoreProvider;
use ragfs_verify::harness::{Proxy, S3Server, scratch_dir};

use super::{DIRS, Work, cached, seconds, write_corpus};
use crate::Args;
use crate::report::{header, spread, verdict};

struct Sample {
    seconds: f64,
    listings: usize,
    others: usize,
}

type Row = (&'static str, &'static str, fn(&Sample) -> bool);

const ROWS: [Row; 5] = [
    ("cold grep", "under 2 s", |sample| sample.seconds < 2.0),
    ("warm grep", "no request", |sample| sample.listings + sample.others == 0),
    ("warm tree", "no request", |sample| sample.listings + sample.others == 0),
    ("grep after a restart", "a listing a directory", |sample| {
        (sample.listings, sample.others) == (DIRS + 1, 0)
    }),
    ("100 readers of one cold file", "one request", |sample| sample.listings + sample.others == 1),
];

pub fn over_s3(args: &Args) {
    let server = S3Server::start();
    let (config, proxy) = (server.config(), Proxy::start(server.addr()));
    write_corpus(&S3Fs::new(&config).unwrap());
    proxy.set_delay(Duration::from_millis(20));
    let measure = |work: &dyn Fn()| {
        let (seconds, requests) = (seconds(work), proxy.take_requests());
        let listings = requests.iter().filter(|request| request.operation() == "LIST").count();
        Sample { seconds, listings, others: requests.len() - listings }
    };
    let rounds = args.in_turns(|| {
        let dir = scratch_dir();
        let start = || {
            let store = StoreProvider::open(&Options::new(dir.path())).unwrap();
            cached(Arc::new(S3Fs::new(&proxy.route(config.clone())).unwrap()), Arc::new(store))
        };
        let fs = start();
        let [cold, warm, tree] = [Work::Grep, Work::Grep, Work::Tree]
            .map(|work| measure(&|| work.run(&fs, &work.path())));
        block_on(fs.close());
        let fs = start();
        let restarted = measure(&|| Work::Grep.run(&fs, &Work::Grep.path()));
        let (read, together) = (Work::Read { kib: 64 }, Barrier::new(100));
        let reader = || {
            together.wait();
            read.run(&fs, &read.path());
        };
        let crowd =
            measure(&|| std::thread::scope(|scope| (0..100).for_each(|_| _ = scope.spawn(reader))));
        [cold, warm, tree, restarted, crowd]
    });

    header(&["S3, 20 ms away", "ms (range)", "listings", "other requests", "target"]);
    for (at, (name, target, is_met)) in ROWS.into_iter().enumerate() {
        let samples = || rounds.iter().map(|round| &round[at]);
        let millis = spread(samples().map(|sample| sample.seconds * 1e3));
        let listings = samples().map(|sample| sample.listings).max().unwrap_or(0);
        let others = samples().map(|sample| sample.others).max().unwrap_or(0);
        let verdict = verdict(samples().all(is_met));
        println!("| {name} | {millis} | {listings} | {others} | {target}: {verdict} |");
    }
}
