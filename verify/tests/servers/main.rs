//! Both real binaries, over real sockets. Where io_uring is denied, leave out
//! the tests that need it: `cargo test -- --skip glommio --skip io_uring`.

#![cfg(target_os = "linux")]

/// Makes each of these functions of a `Shell` into a test for each shell.
macro_rules! for_both_shells {
    ($($(#[$attribute:meta])* $test:ident),+ $(,)?) => {
        mod tokio {
            $(#[test] $(#[$attribute])* fn $test() { super::$test(super::Shell::Tokio) })+
        }
        mod glommio {
            $(#[test] $(#[$attribute])* fn $test() { super::$test(super::Shell::Glommio) })+
        }
    };
}

mod collector;
mod commands;
mod control;
mod crashes;
mod data;
mod environment;
mod files;
mod foyer;
mod fs_commands;
mod full_disk;
mod histories;
mod lifecycle;
mod limits;
mod resp;
mod scarcity;
mod soak;
mod telemetry;
mod users;

use ragfs_verify::harness::eventually;

/// A store that is quick to create, and wraps after 32 MiB.
const SMALL: &str = "storage.disk_capacity = '32 MiB'
storage.memory_capacity = '32 MiB'
storage.cache2.region_size = '2 MiB'
";

/// The length of a test that has a long form: that variable's number, or else `usual`.
fn setting(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |text| text.parse().expect("it is a whole number"))
}
