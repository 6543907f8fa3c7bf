//! The layouts of version 1 of OpenViking's provider ABI.

use std::ffi::c_void;
use std::{ptr, slice};

pub const VERSION: u32 = 1;

#[repr(i32)]
#[derive(Clone, Copy)]
pub enum Status {
    Ok = 0,
    Timeout = 2,
    Unavailable = 3,
    BadArgument = 6,
    Unsupported = 10,
    Internal = 11,
}

/// Items that are lent for a call, or given to the host in a block from its `alloc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span<T> {
    pub start: *const T,
    pub len: usize,
}

impl<T> Span<T> {
    pub const EMPTY: Self = Self { start: ptr::null(), len: 0 };

    /// `None` if it has a length and no start.
    ///
    /// # Safety
    /// A start that isn't null has `len` items, which stay as they are for `'a`.
    pub unsafe fn items<'a>(self) -> Option<&'a [T]> {
        match self.len {
            0 => Some(&[]),
            _ if self.start.is_null() => None,
            // SAFETY: the caller's promise.
            len => Some(unsafe { slice::from_raw_parts(self.start, len) }),
        }
    }
}

pub type Buf = Span<u8>;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct OptBuf {
    pub buf: Buf,
    pub is_present: u8,
}

impl OptBuf {
    pub const MISS: Self = Self { buf: Buf::EMPTY, is_present: 0 };
}

#[repr(C)]
pub struct SetOptions {
    /// -1 is none.
    pub expiration_ms: i64,
    /// 0 is none.
    pub condition: u32,
    pub keep_ttl: u8,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Host {
    pub version: u32,
    pub size: usize,
    pub alloc: Option<unsafe extern "C" fn(size: usize, align: usize) -> *mut u8>,
    pub dealloc: *const c_void,
}

/// Where a call puts its answer. Null is `None`.
pub type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

/// `H` is what `create` makes.
#[repr(C)]
pub struct Table<H> {
    pub version: u32,
    pub size: usize,
    pub create: unsafe extern "C" fn(*const Host, Buf, Out<*mut H>, Out<Buf>) -> Status,
    pub ping: extern "C" fn(Option<&H>, Out<Buf>) -> Status,
    pub close: extern "C" fn(Option<Box<H>>, Out<Buf>) -> Status,
    pub get: unsafe extern "C" fn(Option<&H>, Buf, Out<OptBuf>, Out<Buf>) -> Status,
    pub set: unsafe extern "C" fn(Option<&H>, Buf, Buf, SetOptions, Out<u8>, Out<Buf>) -> Status,
    pub del: unsafe extern "C" fn(Option<&H>, *const Buf, usize, Out<u64>, Out<Buf>) -> Status,
    pub mget:
        unsafe extern "C" fn(Option<&H>, *const Buf, usize, Out<Span<OptBuf>>, Out<Buf>) -> Status,
    /// Counters, sets, lists and scripts, which the file cache doesn't use.
    pub others: [Option<extern "C" fn()>; 18],
}
