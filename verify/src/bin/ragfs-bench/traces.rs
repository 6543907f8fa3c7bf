//! Each tier's miss ratio on real traces, beside that of textbook LRU and S3-FIFO.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::Path;
use std::process::Command;

use ragfs_host::{BlockingStore, Options};
use ragfs_verify::harness::{output_of, scratch_dir};

use crate::Args;
use crate::report::{header, verdict};

/// Large enough that the smallest cache is a store with the usual four logs.
const VALUE: [u8; 8 << 10] = [7; 8 << 10];

pub fn run(args: &Args) {
    if args.trace.is_empty() {
        return println!("\nThe miss ratios are left out, as there is no `--trace`.");
    }
    header(&["Trace", "room", "LRU", "disk tier", "target", "S3-FIFO", "RAM tier", "target"]);
    for path in &args.trace {
        let trace = read(path);
        let keys = trace.iter().collect::<HashSet<_>>().len();
        let name = path.file_prefix().unwrap().display();
        for percent in [10, 30] {
            let room = keys * percent / 100;
            let [lru, disk, s3_fifo, ram] = [
                miss_ratio(&trace, lru(room)),
                miss_ratio(&trace, tier(room, true)),
                miss_ratio(&trace, s3_fifo(room)),
                miss_ratio(&trace, tier(room, false)),
            ];
            let verdicts = [disk <= lru, ram <= s3_fifo * 1.02].map(verdict);
            println!(
                "| {name} | {percent}% | {lru:.4} | {disk:.4} | {} | {s3_fifo:.4} | {ram:.4} | {} |",
                verdicts[0], verdicts[1]
            );
        }
    }
}

/// The keys of lines such as `key,size`, in a file that may be compressed by xz.
fn read(path: &Path) -> Vec<u64> {
    let text =
        output_of(Command::new("xz").args(["--decompress", "--stdout", "--force", "--"]).arg(path));
    let key = |line: &str| line.split(',').next()?.trim().parse().ok();
    text.lines().map(|line| key(line).expect("each line starts with a number")).collect()
}

/// `is_hit` also inserts what it misses.
fn miss_ratio(trace: &[u64], mut is_hit: impl FnMut(u64) -> bool) -> f64 {
    trace.iter().filter(|&&key| !is_hit(key)).count() as f64 / trace.len() as f64
}

/// One tier alone, sized to hold `room` entries when it is at its fullest.
fn tier(room: usize, is_on_disk: bool) -> impl FnMut(u64) -> bool {
    let open = move |bytes| {
        let (dir, mut options) = (scratch_dir(), Options::in_memory());
        if is_on_disk {
            options.data_dir = Some(dir.path().into());
            (options.disk_capacity, options.region_size, options.l1_capacity) =
                (bytes, 1 << 20, Some(0));
        } else {
            options.memory_capacity = Some(bytes);
        }
        (BlockingStore::open(&options).unwrap(), dir)
    };
    let guess = (room * VALUE.len()) as u64;
    let (probe, _dir) = open(guess);
    let held = (0..2 * room as u64).map(|key| {
        probe.put(key.to_le_bytes(), VALUE, None).unwrap();
        probe.usage().entries
    });
    let sized = open(guess * room as u64 / held.max().unwrap());
    move |key| {
        let (store, _dir) = &sized;
        let is_hit = store.get(key.to_le_bytes()).unwrap().is_some();
        if !is_hit {
            store.put(key.to_le_bytes(), VALUE, None).unwrap();
        }
        is_hit
    }
}

fn lru(room: usize) -> impl FnMut(u64) -> bool {
    let (mut used, mut by_time, mut now) = (HashMap::new(), BTreeMap::new(), 0_u64);
    move |key| {
        now += 1;
        by_time.insert(now, key);
        let last = used.insert(key, now);
        if let Some(last) = last {
            by_time.remove(&last);
        } else if used.len() > room {
            used.remove(&by_time.pop_first().unwrap().1);
        }
        last.is_some()
    }
}

/// A small queue of 10%, ghosts for 90%, and promotion after two hits. Until the first eviction,
/// new keys go to the main queue once the small one is full.
fn s3_fifo(room: usize) -> impl FnMut(u64) -> bool {
    let (mut small, mut main, mut hits) =
        (VecDeque::new(), VecDeque::new(), HashMap::<u64, u8>::new());
    let (mut ghosts, mut by_age, mut evictions) = (HashMap::new(), BTreeMap::new(), 0_u64);
    let small_room = room / 10;
    move |key| {
        if let Some(hits) = hits.get_mut(&key) {
            *hits = (*hits + 1).min(3);
            return true;
        }
        let was_ghost = ghosts.remove(&key).and_then(|age| by_age.remove(&age)).is_some();
        while hits.len() >= room {
            let is_main = main.len() > room - small_room || small.is_empty();
            let oldest = if is_main { main.pop_front() } else { small.pop_front() }.unwrap();
            let count = hits.get_mut(&oldest).unwrap();
            if *count >= if is_main { 1 } else { 2 } {
                *count = if is_main { *count - 1 } else { 0 };
                main.push_back(oldest);
                continue;
            }
            hits.remove(&oldest);
            evictions += 1;
            if !is_main {
                ghosts.insert(oldest, evictions);
                by_age.insert(evictions, oldest);
                if ghosts.len() > room * 9 / 10 {
                    ghosts.remove(&by_age.pop_first().unwrap().1);
                }
            }
        }
        let is_main = was_ghost || evictions == 0 && small.len() >= small_room;
        if is_main { &mut main } else { &mut small }.push_back(key);
        hits.insert(key, 0);
        false
    }
}
