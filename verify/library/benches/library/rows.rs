//! The work that each cache is given. An iteration is 1,000 requests, or one open.

use std::cell::{Cell, LazyCell};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use criterion::{Criterion, SamplingMode, Throughput};
use futures_util::future::join_all;
use tempfile::TempDir;
use tokio::runtime::Runtime;

const REQUESTS: u64 = 1_000;
const MIB: u64 = 1 << 20;
/// The disk reads in flight.
pub const DEPTH: usize = 64;

pub type Key = [u8; 16];

/// What a row needs of a cache. Its disk is on direct I/O.
#[derive(Clone, Copy)]
pub struct Room {
    pub ram: u64,
    pub entries: u64,
    pub value_len: usize,
}

impl Room {
    /// Enough for a cache that takes this much for each entry, and at least 1 GiB.
    pub fn disk(self, overhead: impl Fn(u64) -> u64) -> u64 {
        let needed = self.entries * overhead(self.value_len as u64);
        (needed + needed / 8).max(1).next_multiple_of(1024 * MIB)
    }

    /// Each value is this, with its key over the start.
    fn filler(self) -> Vec<u8> {
        let mut filler = vec![0; self.value_len];
        fastrand::Rng::with_seed(1).fill(&mut filler);
        filler
    }
}

pub trait Cache: Sync + Sized {
    const NAME: &'static str;
    /// The share of gets that may miss a key that it has had room for.
    const MAY_MISS: f64 = 0.0;

    async fn open(dir: &Path, room: Room) -> Self;
    /// What `look` makes of the value.
    async fn get(&self, key: &Key, look: impl Fn(&[u8]) -> bool) -> Option<bool>;
    /// Whether the put was accepted. One that is must not be dropped later.
    async fn put(&self, key: &Key, value: &[u8]) -> bool;
    /// Waits until what was put can be read.
    async fn settle(&self) {}
    /// So that the next open is warm.
    async fn close(self);
}

pub fn criterion() -> Criterion {
    Criterion::default().sample_size(10).nresamples(2_000).configure_from_args()
}

pub fn all<C: Cache>(criterion: &mut Criterion) {
    ram_gets::<C>(criterion);
    mixed::<C>(criterion);
    disk_gets::<C>(criterion);
    puts::<C>(criterion);
    full::<C>(criterion);
    open::<C>(criterion);
}

fn ram_gets<C: Cache>(criterion: &mut Criterion) {
    for (entries, threads) in [(1_000, 1), (1_000, 2), (100_000, 1), (100_000, 2)] {
        let room = Room { ram: 256 * MIB, entries, value_len: 1024 };
        let name = format!("ram-{entries}-keys-{threads}-threads");
        let io = row::<C>(criterion, &name, room, |site, gets| {
            site.on_threads(threads, || site.get_at_random(gets / threads));
        });
        assert!(io.is_none_or(|[read, _]| read < 50.0), "the gets were not from RAM");
    }
}

/// RAM gets, with a put among every 20 requests.
fn mixed<C: Cache>(criterion: &mut Criterion) {
    let room = Room { ram: 256 * MIB, entries: 100_000, value_len: 1024 };
    for threads in [1, 2] {
        row::<C>(criterion, &format!("mixed-{threads}-threads"), room, |site, requests| {
            site.on_threads(threads, async || {
                let (mut rng, filler, mut value) =
                    (fastrand::Rng::new(), room.filler(), room.filler());
                for request in 0..requests / threads {
                    let key = key(rng.u64(..room.entries));
                    if request % 20 == 0 {
                        site.put(key, &mut value).await;
                    } else if !is_hit(&site.cache, key, &filler).await {
                        site.misses.fetch_add(1, Relaxed);
                    }
                }
            });
        });
    }
}

fn disk_gets<C: Cache>(criterion: &mut Criterion) {
    let room = Room { ram: 0, entries: 100_000, value_len: 4096 };
    let io = row::<C>(criterion, "disk-gets", room, |site, gets| {
        site.at_depth(gets, |share| site.get_at_random(share));
    });
    assert!(io.is_none_or(|[read, _]| read > 3900.0), "the gets did not read the disk");
}

fn puts<C: Cache>(criterion: &mut Criterion) {
    let room = Room { ram: 0, entries: 10_000, value_len: 64 << 10 };
    let (next, refused, is_wrapped) = (Cell::new(room.entries), Cell::new(0), Cell::new(false));
    let put = |site: &Site<C>, count: u64| {
        let first = next.replace(next.get() + count);
        refused.set(refused.get() + site.runtime.block_on(site.fill(first..first + count)));
    };
    let wrap = |site: &Site<C>| {
        if !is_wrapped.replace(true) {
            put(site, room.entries);
        }
    };
    let Some([_, written]) = prepared_row::<C>(criterion, "puts", room, wrap, put) else { return };
    let accepted = next.get() - room.entries;
    println!("refused {:.3}", refused.get() as f64 / accepted as f64);
    // A few may still be in a buffer.
    assert!(accepted < 20_000 || written > 0.97 * 65536.0, "accepted puts were dropped");
}

/// Gets that put what they miss, of twice as many keys as the disk holds.
fn full<C: Cache>(criterion: &mut Criterion) {
    const KEYS: f64 = 65_536.0;
    let room = Room { ram: 64 * MIB, entries: 0, value_len: 32 << 10 };
    let skewed: fn(f64) -> f64 = |share| KEYS.powf(share);
    for (name, pick) in [("full-skewed", skewed), ("full-uniform", |share| KEYS * share)] {
        let (filler, missed) = (room.filler(), Cell::new([0, 0]));
        let ask = async |site: &Site<C>, gets| {
            for number in (0..gets).map(|_| pick(fastrand::f64()) as u64) {
                let is_miss = !is_hit(&site.cache, key(number), &filler).await;
                missed.update(|[misses, all]| [misses + u32::from(is_miss), all + 1]);
                if is_miss {
                    site.put(key(number), &mut filler.clone()).await;
                }
            }
        };
        let work = |site: &Site<C>, gets| site.at_depth(gets, |share| ask(site, share));
        let warm = |site: &Site<C>| {
            site.runtime.block_on(site.fill((0..KEYS as u64 / 2).rev()));
            work(site, 30_000);
            missed.take();
        };
        if prepared_row(criterion, name, room, warm, work).is_some() {
            println!("missed {}", f64::from(missed.get()[0]) / f64::from(missed.get()[1]));
        }
    }
}

fn open<C: Cache>(criterion: &mut Criterion) {
    let room = Room { ram: 256 * MIB, entries: 1_000_000, value_len: 100 };
    let closed = LazyCell::new(|| {
        let Site { cache, dir, runtime, .. } = Site::<C>::new(room);
        runtime.block_on(cache.close());
        (dir, runtime)
    });
    let once = |_| {
        let (dir, runtime) = &*closed;
        runtime.block_on(async {
            let began = Instant::now();
            let cache = C::open(dir.path(), room).await;
            let took = began.elapsed();
            let misses = get_at_random(&cache, room, 1_000).await;
            assert!(misses as f64 <= 1_000.0 * C::MAY_MISS, "it opened cold");
            cache.close().await;
            took
        })
    };
    let mut group = criterion.benchmark_group("open");
    group.sampling_mode(SamplingMode::Flat).bench_function(C::NAME, |bencher| {
        LazyCell::force(&closed);
        bencher.iter_custom(|opens| (0..opens).map(once).sum());
    });
}

fn row<C: Cache>(
    criterion: &mut Criterion,
    name: &str,
    room: Room,
    work: impl Fn(&Site<C>, u64),
) -> Option<[f64; 2]> {
    prepared_row(criterion, name, room, |_| (), work)
}

/// Times `work`, which makes that many requests of a full cache. Unless the row was left out, it
/// prints and returns the bytes that the disk read and wrote for each request.
fn prepared_row<C: Cache>(
    criterion: &mut Criterion,
    name: &str,
    room: Room,
    prepare: impl Fn(&Site<C>),
    work: impl Fn(&Site<C>, u64),
) -> Option<[f64; 2]> {
    let site = LazyCell::new(|| {
        let site = Site::<C>::new(room);
        prepare(&site);
        (site, disk_bytes())
    });
    let mut requests = 0;
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(REQUESTS));
    group.bench_function(C::NAME, |bencher| {
        let (site, _) = &*site;
        bencher.iter_custom(|iterations| {
            requests += iterations * REQUESTS;
            let began = Instant::now();
            work(site, iterations * REQUESTS);
            began.elapsed()
        });
    });
    let ((site, before), after) = (LazyCell::get(&site)?, disk_bytes());
    let missed = site.misses.load(Relaxed) as f64 / requests as f64;
    assert!(missed <= C::MAY_MISS, "{missed} of the gets missed");
    let [read, written] = [0, 1].map(|at| (after[at] - before[at]) as f64 / requests as f64);
    println!("read {read:.0}\nwritten {written:.0}");
    Some([read, written])
}

/// A cache that holds its room's entries.
struct Site<C> {
    cache: C,
    room: Room,
    misses: AtomicU64,
    runtime: Runtime,
    dir: TempDir,
}

impl<C: Cache> Site<C> {
    fn new(room: Room) -> Self {
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let runtime = Runtime::new().unwrap();
        let cache = runtime.block_on(C::open(dir.path(), room));
        let site = Self { cache, room, misses: AtomicU64::new(0), runtime, dir };
        site.runtime.block_on(async {
            site.fill(0..room.entries).await;
            site.cache.settle().await;
        });
        site
    }

    /// Puts each key until it is accepted, and counts the refusals.
    async fn fill(&self, numbers: impl Iterator<Item = u64>) -> u64 {
        let (mut value, mut refused) = (self.room.filler(), 0);
        for key in numbers.map(key) {
            refused += self.put(key, &mut value).await;
        }
        refused
    }

    async fn put(&self, key: Key, filler: &mut [u8]) -> u64 {
        filler[..key.len()].copy_from_slice(&key);
        let mut refused = 0;
        while !self.cache.put(&key, filler).await {
            refused += 1;
            thread::sleep(Duration::from_micros(50));
        }
        refused
    }

    fn on_threads<F: Future>(&self, threads: u64, task: impl Fn() -> F + Sync) {
        let run = || _ = self.runtime.block_on(task());
        thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(run)));
    }

    /// Divides the requests among tasks on this thread.
    fn at_depth<F: Future>(&self, requests: u64, task: impl Fn(u64) -> F) {
        let depth = DEPTH as u64;
        self.runtime.block_on(join_all((0..depth).map(|at| task((requests + at) / depth))));
    }

    async fn get_at_random(&self, gets: u64) {
        self.misses.fetch_add(get_at_random(&self.cache, self.room, gets).await, Relaxed);
    }
}

/// Returns how many missed.
async fn get_at_random(cache: &impl Cache, room: Room, gets: u64) -> u64 {
    let (mut rng, filler, mut misses) = (fastrand::Rng::new(), room.filler(), 0);
    for _ in 0..gets {
        misses += u64::from(!is_hit(cache, key(rng.u64(..room.entries)), &filler).await);
    }
    misses
}

/// A hit is read whole, as its user would read it, and must be right.
async fn is_hit(cache: &impl Cache, key: Key, filler: &[u8]) -> bool {
    let is_right = |value: &[u8]| value.strip_prefix(&key) == Some(&filler[key.len()..]);
    cache
        .get(&key, is_right)
        .await
        .inspect(|&is_right| assert!(is_right, "a value was wrong"))
        .is_some()
}

fn key(number: u64) -> Key {
    u128::from(number).to_le_bytes()
}

/// What this process has read from storage and written to it.
fn disk_bytes() -> [u64; 2] {
    let io = fs::read_to_string("/proc/self/io").expect("this is Linux");
    ["read_bytes: ", "write_bytes: "]
        .map(|label| io.lines().find_map(|line| line.strip_prefix(label)?.parse().ok()).unwrap())
}
