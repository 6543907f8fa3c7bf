//! [`ragfs_fuzz::c_calls`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| ragfs_fuzz::c_calls(input));
