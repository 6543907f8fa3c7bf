//! `libragfs_core`: the ragfs store and cached filesystem, for C and C++.
//!
//! `docs/c.md` has the conventions that all functions share. cbindgen makes `include/ragfs.h` of
//! these items and their comments. In a signature, `Option<&T>` is a pointer that may be null, and
//! `Option<&mut MaybeUninit<T>>` is one to an output.

#![allow(non_camel_case_types, reason = "the types have their C names")]
#![allow(unsafe_code, reason = "every function is exported to C")]
#![allow(clippy::missing_safety_doc, reason = "docs/c.md has the one rule for pointers")]

mod options;
mod pointers;
mod result;
mod store;
mod usage;
mod value;

// The header has the order of these modules.
#[cfg(feature = "fs-base")]
mod fs;

use std::ffi::c_char;

#[cfg(feature = "fs-base")]
pub use fs::*;
pub use options::*;
pub use pointers::Text;
pub use result::{ragfs_last_error, ragfs_result};
pub use store::*;
pub use usage::*;
pub use value::*;

/// The number in the shared library's name. It grows when a change would break a built program.
pub const RAGFS_ABI_VERSION: u32 = 1;

/// The library's `RAGFS_ABI_VERSION`, which must be the header's.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_abi_version() -> u32 {
    RAGFS_ABI_VERSION
}

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
