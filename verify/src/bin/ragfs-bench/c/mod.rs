//! A get from RAM by a C program that links the release library, beside the same loop in Rust.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use ragfs_host::{AlignedBuf, BlockingStore, Options};
use ragfs_verify::harness::{output_of, scratch_dir};
use rustix::time::{ClockId, clock_gettime};

use crate::{Args, spread, verdict};

const TARGET: f64 = 1.1;
const KEYS: u64 = 1000;

pub fn run(args: &Args) {
    let (prefix, verify) = (scratch_dir(), Path::new(env!("CARGO_MANIFEST_DIR")));
    output_of(Command::new(verify.join("../ffi-c/install.sh")).arg(prefix.path()));
    let programs = ["libragfs_core.a", "libragfs_core.so"]
        .map(|library| link(&verify.join("src/bin/ragfs-bench/c/get.c"), prefix.path(), library));

    println!("\n| get from RAM | library | C, CPU ns | Rust, CPU ns | ratio (range) | target |");
    println!("|---|---|--:|--:|---|---|");
    for (len, way) in
        [100, 1 << 10, 64 << 10].into_iter().flat_map(|len| [(len, "buffer"), (len, "owned")])
    {
        let time_in_c = |program: &PathBuf| -> f64 {
            let numbers = [len as u64, KEYS, args.seconds.into()].map(|number| number.to_string());
            output_of(Command::new(program).arg(way).args(numbers)).parse().unwrap()
        };
        let round =
            |_| (time_in_rust(args, way == "owned", len), programs.each_ref().map(time_in_c));
        let rounds: Vec<_> = (0..args.rounds).map(round).collect();
        let rust = spread(rounds.iter().map(|&(rust, _)| rust))[0];
        for (at, library) in ["static", "shared"].into_iter().enumerate() {
            let c = spread(rounds.iter().map(|(_, c)| c[at]))[0];
            let [ratio, low, high] = spread(rounds.iter().map(|(rust, c)| c[at] / rust));
            let verdict = verdict(ratio <= TARGET);
            println!(
                "| {len} bytes, {way} | {library} | {c:.0} | {rust:.0} | {ratio:.2} ({low:.2}-{high:.2}) | {TARGET} {verdict} |"
            );
        }
    }
}

fn link(source: &Path, prefix: &Path, library: &str) -> PathBuf {
    let (program, lib) = (prefix.join(format!("get-by-{library}")), prefix.join("lib"));
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-I"]).arg(prefix.join("include")).arg(source).arg(lib.join(library));
    cc.args(["-lpthread", "-lm", "-ldl"]).arg(format!("-Wl,-rpath,{}", lib.display()));
    output_of(cc.arg("-o").arg(&program));
    program
}

fn time_in_rust(args: &Args, is_owned: bool, len: usize) -> f64 {
    let store = BlockingStore::open(&Options::in_memory()).unwrap();
    // Aligned as C's is, since that changes the speed of a copy.
    let mut buffer = AlignedBuf::new(len, 4096);
    (0..KEYS).for_each(|key| store.put(key.to_ne_bytes(), &buffer[..], None).unwrap());

    let cpu = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let (before, began, mut gets) = (cpu(), Instant::now(), 0);
    while began.elapsed().as_secs() < args.seconds.into() {
        for key in (0..KEYS).map(u64::to_ne_bytes) {
            // As in C, the compiler must not know the length.
            let key = black_box(&key[..]);
            if is_owned {
                assert_eq!(store.get(key).unwrap().unwrap().len(), len);
            } else {
                let copy = |value: &[u8]| black_box(&mut buffer[..]).copy_from_slice(value);
                store.get_with(key, copy).unwrap().unwrap();
            }
        }
        gets += KEYS;
    }
    (cpu() - before).as_secs_f64() * 1e9 / gets as f64
}
