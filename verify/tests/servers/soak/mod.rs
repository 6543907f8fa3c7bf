//! A steady, mixed load on all three ports. Nothing may be wrong, hang or grow.
//!
//! `RAGFS_TEST_SOAK_SECONDS` gives its length, and `--nocapture` shows its figures.

mod gauge;
mod rude;

use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ragfs_verify::harness::{Client, Server, Shell};
use ragfs_verify::history::{History, Mix, Op, Session};

use self::gauge::Period;
use crate::{eventually, files, setting};

for_both_shells!(a_soak_is_right_and_flat);

const KEYS: Mix = Mix { max_len: 1 << 20, has_expiry: true };
const FILES: Mix = Mix { max_len: 200_000, has_expiry: false };
/// Between one client's steps. With it, the load takes about a fifth of a core.
const PAUSE: Duration = Duration::from_millis(12);
const PERIODS: u32 = 5;

struct Soak<'a> {
    server: &'a Server,
    keys: History,
    files: History,
    end: Instant,
    /// Of each step in this period.
    latencies: Mutex<Vec<Duration>>,
}

impl Soak<'_> {
    /// A client that comes, takes some steps, goes, and comes again.
    fn visit(&self, seed: u64) {
        let (mut rng, server) = (fastrand::Rng::with_seed(seed), self.server);
        while Instant::now() < self.end {
            let (mut session, history, mix) = match seed {
                0 => (Session::Files(Client::connect(server.files.unwrap())), &self.files, FILES),
                1..4 => (Session::Http(server.client()), &self.keys, KEYS),
                _ => (Session::Resp(server.resp_client()), &self.keys, KEYS),
            };
            let steps = rng.usize(1..1_000) >> rng.u32(..10);
            for _ in (0..=steps).take_while(|_| Instant::now() < self.end) {
                let began = Instant::now();
                session.play(history, mix, rng.u64(..), 1).expect("it neither hangs nor hangs up");
                self.latencies.lock().push(began.elapsed());
                thread::sleep(PAUSE);
            }
        }
    }
}

fn a_soak_is_right_and_flat(shell: Shell) {
    let length = Duration::from_secs(setting("RAGFS_TEST_SOAK_SECONDS", 5));
    let site = files::site(shell, "server.listen_resp_addr = '127.0.0.1:0'", &[]);
    let server = files::start(&site);
    let (keys, descriptors) = (History::new(1 << 16), server.process.descriptors());
    // From here on the logs and the RAM tier are full.
    let mut filler = Session::Http(server.client());
    (0..2_000).for_each(|key| filler.run(&keys, &[(key, Op::Put(30_000, None))]).unwrap());
    drop(filler);

    let (files, end) = (History::new(256), Instant::now() + length);
    let soak = &Soak { server: &server, keys, files, end, latencies: Mutex::default() };
    let periods = thread::scope(|scope| {
        (0..6).for_each(|seed| _ = scope.spawn(move || soak.visit(seed)));
        scope.spawn(|| rude::pester(&server, end));
        let watch = |left| Period::watch(&server, end - length / PERIODS * left, &soak.latencies);
        Vec::from_iter((0..PERIODS).rev().map(watch))
    });

    let laps = server.metric("ragfs_store_appended_bytes_total") / (32 << 20);
    let (hits, file_hits) = (soak.keys.hits(), soak.files.hits());
    let table = gauge::table(&periods);
    println!("{}: {laps} laps, {hits} hits of keys, {file_hits} of files\n{table}", shell.name());
    soak.keys.check();
    soak.files.check();
    assert!(hits > 0 && file_hits > 0 && laps > length.as_secs() / 60);
    assert_eq!(soak.keys.failures() + soak.files.failures(), 0);
    assert_eq!(server.metric("ragfs_store_corruptions_total"), 0);
    // The first period is for warming up.
    periods[periods.len() - 1].assert_no_worse_than(&periods[1]);

    let shares = ["connections", "requests_in_progress", "upload_bytes", "download_bytes"];
    eventually("all that the clients held is free", || {
        server.process.descriptors() <= descriptors
            && shares.iter().all(|share| server.metric(&format!("ragfs_{share}")) == 0)
    });
    server.stop();
}
