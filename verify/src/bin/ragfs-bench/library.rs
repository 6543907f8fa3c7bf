//! The criterion rows of `verify/library`, run in turns for ragfs, cache2, foyer and fio.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use ragfs_verify::harness::{artifacts, outcome_of, output_of, scratch_dir};

use crate::report::{Table, Unit, figure, header, line, median, verdict};
use crate::{Args, fio};

const CACHES: [&str; 3] = ["ragfs", "cache2", "foyer"];
/// The exit code of `timeout`.
const TIMED_OUT: i32 = 124;

/// What one run printed, by name. `nanos` is for a request, or an open.
type Figures = HashMap<String, f64>;

struct Bench<'a> {
    args: &'a Args,
    /// For each of `CACHES`.
    programs: [PathBuf; 3],
}

pub fn run(args: &Args) -> Vec<Table> {
    let build = |options: &str| {
        let built =
            artifacts(["bench", "--no-run", "--locked"].into_iter().chain(options.split(' ')));
        built.into_iter().next_back().expect("the benchmark is built last")
    };
    let ours = build("--package=ragfs-library-bench");
    let cache2 = build(
        "--ignore-rust-version --manifest-path=library/cache2/Cargo.toml --target-dir=../target/cache2",
    );
    let bench = Bench { args, programs: [ours.clone(), cache2, ours] };
    vec![bench.ram_gets(), bench.disk(), bench.open()]
}

impl Bench<'_> {
    fn ram_gets(&self) -> Table {
        let mut table = Table::new("Library", Unit::Cost("ns"));
        for (keys, shown) in [(1_000, "1,000"), (100_000, "100,000")] {
            let rounds = self.args.in_turns(|| {
                [1, 2].map(|threads| self.all(&format!("ram-{keys}-keys-{threads}-threads")))
            });
            for (at, threads) in ["1 thread", "2 threads"].into_iter().enumerate() {
                let work = format!("RAM get, {shown} keys, {threads}");
                beside_the_faster(&mut table, &work, rounds.iter().map(|round| &round[at]), 1.0);
            }
            let scaling = rounds.iter().map(|[one, two]| [two[0]["nanos"], one[0]["nanos"]]);
            table.row(&format!("RAM get, {shown} keys, 2 threads"), "1 thread", scaling, Some(1.8));
        }
        let mixed =
            || [2, 1].map(|threads| self.one(0, &format!("mixed-{threads}-threads"))["nanos"]);
        table.row(
            "5% puts, 100,000 keys, 2 threads",
            "1 thread",
            self.args.in_turns(mixed),
            Some(1.8),
        );
        table
    }

    fn disk(&self) -> Table {
        let dir = scratch_dir();
        let (args, dir) = (self.args, dir.path());
        // A record has a header and a key too, so a get reads a sector more.
        let mut longer_reads = Vec::new();
        let gets = args.in_turns(|| {
            longer_reads.push(fio::random_reads(args, dir, 4608));
            (self.all("disk-gets"), fio::random_reads(args, dir, 4096))
        });
        let puts =
            args.in_turns(|| (self.all("puts"), fio::sequential_writes(args, dir) / 65536.0));

        let rate = |figures: &Figures| 1e6 / figures["nanos"];
        let mut table = Table::new("Library", Unit::Rate("k/s"));
        for (work, rounds, target) in [("4 KiB disk get", &gets, 0.9), ("64 KiB put", &puts, 0.85)]
        {
            let pairs = rounds.iter().map(|(all, fio)| [rate(&all[0]), fio / 1e3]);
            table.row(work, "fio", pairs, Some(target));
            for (at, peer) in CACHES.into_iter().enumerate().skip(1) {
                let pairs = rounds.iter().map(|(all, _)| [rate(&all[0]), rate(&all[at])]);
                table.row(work, peer, pairs, None);
            }
        }

        let pairs = gets.iter().zip(longer_reads).map(|((all, _), fio)| [rate(&all[0]), fio / 1e3]);
        table.row("4 KiB disk get", "fio, 4.5 KiB", pairs, None);

        header(&["For each request", "ragfs", "cache2", "foyer", "target"]);
        for (name, rounds, label, unit, most) in [
            ("KiB read, 4 KiB get", &gets, "read", 1024.0, Some(5.0)),
            ("bytes written a byte put", &puts, "written", 65536.0, Some(1.1)),
            ("bytes read a byte put", &puts, "read", 65536.0, None),
            ("refusals an accepted put", &puts, "refused", 1.0, None),
        ] {
            let each =
                [0, 1, 2].map(|at| median(rounds.iter().map(|(all, _)| all[at][label] / unit)));
            let judged = most.map(|most| format!("{most} {}", verdict(each[0] <= most)));
            let [ragfs, cache2, foyer] = each.map(figure);
            line(&[name.into(), ragfs, cache2, foyer, judged.unwrap_or_default()]);
        }
        self.full();
        table
    }

    fn full(&self) {
        let mut table =
            Table::with_columns("A full library", Unit::Rate("k/s"), &["missed", "its"]);
        for keys in ["skewed", "uniform"] {
            let rounds = self.args.in_turns(|| self.all(&format!("full-{keys}")));
            for (at, peer) in CACHES.into_iter().enumerate().skip(1) {
                let pairs = rounds.iter().map(|all| [0, at].map(|at| 1e6 / all[at]["nanos"]));
                let missed =
                    [0, at].map(|at| figure(median(rounds.iter().map(|all| all[at]["missed"]))));
                table.row_with(&format!("{keys} keys"), peer, pairs, None, &missed);
            }
        }
    }

    fn open(&self) -> Table {
        // foyer takes over ten times as long as cache2, and a minute for each round of it.
        let foyer = self.one(2, "open");
        let rounds =
            self.args.in_turns(|| [self.one(0, "open"), self.one(1, "open"), foyer.clone()]);
        let mut table = Table::new("Library", Unit::Cost("ms"));
        beside_the_faster(&mut table, "open, 1 million entries", rounds.iter(), 1e6);
        table
    }

    fn all(&self, row: &str) -> [Figures; 3] {
        [0, 1, 2].map(|cache| self.one(cache, row))
    }

    fn one(&self, cache: usize, row: &str) -> Figures {
        let patience = if row == "open" { 600 } else { 20 + 5 * self.args.seconds };
        let mut criterion = Command::new("timeout");
        criterion.arg(patience.to_string()).arg(&self.programs[cache]);
        criterion.args(
            "--bench --discard-baseline --output-format=bencher --warm-up-time=0.3".split(' '),
        );
        criterion.arg(format!("--measurement-time={}", self.args.seconds));
        criterion.args(["--exact", &format!("{row}/{}", CACHES[cache])]);
        // foyer sometimes hangs under puts, so a peer gets a second try.
        let printed = match outcome_of(&mut criterion) {
            (0, printed, _) => printed,
            (TIMED_OUT, ..) if cache > 0 => output_of(&mut criterion),
            (code, printed, errors) => panic!("{row} ended with {code}: {printed}{errors}"),
        };
        let requests = if row == "open" { 1.0 } else { 1e3 };
        let figure = |line: &str| match line.split_once("bench:") {
            Some((_, time)) => {
                let nanos: f64 = time.split_whitespace().next()?.replace(',', "").parse().ok()?;
                Some(("nanos".into(), nanos / requests))
            }
            None => {
                line.split_once(' ').and_then(|(name, it)| Some((name.into(), it.parse().ok()?)))
            }
        };
        printed.lines().filter_map(figure).collect()
    }
}

/// A row for each peer. The target, twice as fast, is for the faster one.
fn beside_the_faster<'a>(
    table: &mut Table,
    work: &str,
    rounds: impl Iterator<Item = &'a [Figures; 3]> + Clone,
    unit: f64,
) {
    let times = |at: usize| rounds.clone().map(move |all| all[at]["nanos"] / unit);
    let faster = if median(times(1)) <= median(times(2)) { 1 } else { 2 };
    for peer in [1, 2] {
        let pairs = times(0).zip(times(peer)).map(Into::into);
        table.row(work, CACHES[peer], pairs, (peer == faster).then_some(2.0));
    }
}
