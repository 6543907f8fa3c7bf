//! A get from RAM by a C program that links the release library, beside the same loop in Rust.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use ragfs_host::{AlignedBuf, BlockingStore, Options};
use ragfs_verify::harness::{output_of, scratch_dir};
use rustix::time::{ClockId, clock_gettime};
use tempfile::TempDir;

use crate::Args;
use crate::report::{Table, Unit};

const TARGET: f64 = 1.0 / 1.1;
const KEYS: u64 = 1000;

/// `libragfs_core`, installed in a directory of its own.
pub struct Library(TempDir);

impl Library {
    pub fn install(features: &str) -> Self {
        let (prefix, mut install) =
            (scratch_dir(), Command::new(verify().join("../ffi-c/install.sh")));
        output_of(install.args(["--features", features]).arg(prefix.path()));
        Self(prefix)
    }

    /// Builds one of this folder's programs.
    pub fn link(&self, source: &str, library: &str) -> PathBuf {
        let prefix = self.0.path();
        let (program, lib) = (prefix.join(format!("{source}-{library}")), prefix.join("lib"));
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-I"]).arg(prefix.join("include"));
        cc.arg(verify().join("src/bin/ragfs-bench/c").join(source)).arg(lib.join(library));
        cc.args(["-lpthread", "-lm", "-ldl"]).arg(format!("-Wl,-rpath,{}", lib.display()));
        output_of(cc.arg("-o").arg(&program));
        program
    }
}

fn verify() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn run(args: &Args) {
    let library = Library::install("");
    let programs = ["libragfs_core.a", "libragfs_core.so"].map(|it| library.link("get.c", it));
    let mut table = Table::new("A RAM get from C", Unit::Cost("CPU ns"));
    for (size, len) in [("100 B", 100), ("1 KiB", 1 << 10), ("64 KiB", 64 << 10)] {
        for way in ["buffer", "owned"] {
            let time_in_c = |program: &PathBuf| -> f64 {
                let numbers = [len as f64, KEYS as f64, seconds(args)].map(|it| it.to_string());
                output_of(Command::new(program).arg(way).args(numbers)).parse().unwrap()
            };
            let rounds = args.in_turns(|| {
                (programs.each_ref().map(time_in_c), time_in_rust(args, way == "owned", len))
            });
            for (at, library) in ["static", "shared"].into_iter().enumerate() {
                let pairs = rounds.iter().map(|&(c, rust)| [c[at], rust]);
                table.row(&format!("{size}, {way}, {library}"), "Rust", pairs, Some(TARGET));
            }
        }
    }
}

fn seconds(args: &Args) -> f64 {
    f64::from(args.seconds) / 4.0
}

fn time_in_rust(args: &Args, is_owned: bool, len: usize) -> f64 {
    let store = BlockingStore::open(&Options::in_memory()).unwrap();
    // Aligned as C's is, since that changes the speed of a copy.
    let mut buffer = AlignedBuf::new(len, 4096);
    (0..KEYS).for_each(|key| store.put(key.to_ne_bytes(), &buffer[..], None).unwrap());

    let cpu = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let (before, began, mut gets) = (cpu(), Instant::now(), 0);
    while began.elapsed().as_secs_f64() < seconds(args) {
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
