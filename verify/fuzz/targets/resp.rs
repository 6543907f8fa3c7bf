//! [`ragfs_fuzz::resp`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| ragfs_fuzz::resp(input));
