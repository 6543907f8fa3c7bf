//! [`ragfs_fuzz::journal`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| ragfs_fuzz::journal(input));
