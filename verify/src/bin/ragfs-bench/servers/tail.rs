//! The slowest disk GETs beside heavy writes, on the native store and on foyer.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use ragfs_verify::harness::{Client, Server, Shell, scratch_dir, value};

use super::{Pinned, as_load};
use crate::report::{Table, Unit, figure, median};
use crate::{Args, fio};

const READ_KEYS: usize = 20_000;
const READERS: usize = 4;
const WRITERS: usize = 4;
const PUT_LEN: usize = 256 << 10;
/// Twice foyer's RAM tier, which is how values get to its disk.
const FLUSH_BYTES: usize = 512 << 20;
const NATIVE: &str = "storage.cache2.l1_capacity = 0";
/// A throttle with no limits lifts the default one.
const FOYER: &str =
    "storage.engine = 'foyer'\nstorage.foyer.disk_throttle.iops_counter.mode = 'per_io'";

struct Sample {
    p99_millis: f64,
    written_megabytes: f64,
    missed: f64,
}

pub fn run(args: &Args) -> Vec<Table> {
    let rate = fio::sequential_writes(args, scratch_dir().path()) / 2.0;
    // So that no key that is read has been evicted.
    let disk = (1.5 * rate * time(args).as_secs_f64()) as u64 + (2 << 30);
    let subjects = [(Shell::Tokio, NATIVE), (Shell::Glommio, NATIVE), (Shell::Tokio, FOYER)];
    let config = format!("storage.disk_capacity = {disk}\nstorage.memory_capacity = '512 MiB'\n");
    let servers =
        subjects.map(|(shell, engine)| Pinned::start(args, shell, &(config.clone() + engine)));
    let rounds = args.in_turns(|| {
        servers.each_ref().map(|it| as_load(args, || measure(args, &it.server, rate)))
    });

    let offered = format!("MB/s written, of {:.0}", rate / 1e6);
    let more = [&offered, "its", "missed", "its"];
    let mut table = Table::with_columns("HTTP", Unit::Cost("p99 ms"), &more);
    for (at, Pinned { name, .. }) in servers[..2].iter().enumerate() {
        let both = |pick: fn(&Sample) -> f64| {
            [at, 2].map(|at| figure(median(rounds.iter().map(|round| pick(&round[at])))))
        };
        let more = [both(|it| it.written_megabytes), both(|it| it.missed)].concat();
        let pairs = rounds.iter().map(|round| [round[at].p99_millis, round[2].p99_millis]);
        let work = format!("p99 beside writes, {name}");
        let written = median(rounds.iter().map(|round| round[at].written_megabytes)) * 1e6;
        // Beside fewer writes, the ratio proves nothing.
        table.row_with(&work, "foyer", pairs, (written >= 0.9 * rate).then_some(2.0), &more);
        assert!(rounds.iter().all(|round| round[at].missed == 0.0), "a get missed");
    }
    vec![table]
}

fn time(args: &Args) -> Duration {
    Duration::from_secs(2) * args.seconds
}

fn measure(args: &Args, server: &Server, rate: f64) -> Sample {
    let (prefix, mut client) = (fastrand::u32(..), server.client());
    let key = |n: usize| format!("{prefix}-{n}");
    (0..READ_KEYS).for_each(|n| client.put(&key(n), value(&key(n), 4096)));
    // Slowly, as foyer drops what its disk is late for.
    write(server, 3e8, Duration::from_secs_f64(FLUSH_BYTES as f64 / 3e8));

    let (process, time) = (&server.process, time(args));
    let (read, written) = (process.disk_read_bytes(), process.disk_written_bytes());
    let (next, began) = (AtomicUsize::new(0), Instant::now());
    let reader = || {
        let (mut client, mut gets) = (server.client(), Vec::new());
        while began.elapsed() < time {
            // Each key once, or it would come from RAM.
            let n = next.fetch_add(1, Relaxed);
            thread::sleep((time * n as u32 / READ_KEYS as u32).saturating_sub(began.elapsed()));
            let (key, asked) = (key(n * 7_919 % READ_KEYS), Instant::now());
            let found = client.get(&key);
            gets.push(found.is_some().then(|| asked.elapsed()));
            assert!(found.is_none_or(|found| found == value(&key, 4096)), "a value was wrong");
        }
        gets
    };
    let gets: Vec<_> = thread::scope(|scope| {
        let readers = [(); READERS].map(|()| scope.spawn(reader));
        write(server, rate, time);
        readers.into_iter().flat_map(|reader| reader.join().unwrap()).collect()
    });

    let mut hits = Vec::from_iter(gets.iter().flatten());
    hits.sort();
    assert!(process.disk_read_bytes() - read >= 3000 * hits.len() as u64, "no disk was read");
    Sample {
        p99_millis: hits[hits.len() * 99 / 100].as_secs_f64() * 1e3,
        written_megabytes: (process.disk_written_bytes() - written) as f64
            / time.as_secs_f64()
            / 1e6,
        missed: 1.0 - hits.len() as f64 / gets.len() as f64,
    }
}

/// Puts new keys at `rate` bytes a second, or as near as the server allows.
fn write(server: &Server, rate: f64, time: Duration) {
    let (next, began, body) = (AtomicUsize::new(0), Instant::now(), value("filler", PUT_LEN));
    let writer = || {
        let mut client = server.client();
        let mut request = Client::encode("PUT", &format!("/{:016}", 0), &body);
        while began.elapsed() < time {
            let due = Duration::from_secs_f64((next.fetch_add(1, Relaxed) * PUT_LEN) as f64 / rate);
            thread::sleep(due.saturating_sub(began.elapsed()));
            request["PUT /".len()..][..16].fill_with(|| fastrand::alphanumeric() as u8);
            client.send(&request).unwrap();
            assert_eq!(client.receive().unwrap().status, 201, "a put was refused");
        }
    };
    thread::scope(|scope| (0..WRITERS).for_each(|_| _ = scope.spawn(writer)));
}
