//! OpenViking's side of the ABI, declared apart from the plug-in's.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::{env, mem, ptr, slice};

use ragfs_verify::harness::plug_in;
use serde_json::Value;

/// The variable that gives a child process the library, so that it needn't run cargo.
pub const BUILT_PLUG_IN: &str = "RAGFS_TEST_PLUG_IN";

/// A status and its message.
pub type Fault = (i32, String);

#[repr(C)]
#[derive(Clone, Copy)]
struct Span<T>(*const T, usize);
type Buf = Span<u8>;

#[repr(C)]
#[derive(Clone, Copy)]
struct OptBuf(Buf, u8);

/// The expiration, the condition and `keep_ttl`.
#[repr(C)]
pub struct SetOptions(pub i64, pub u32, pub u8);

#[repr(C)]
struct Host(
    u32,
    usize,
    extern "C" fn(usize, usize) -> *mut u8,
    extern "C" fn(*mut u8, usize, usize),
);

/// The plug-in's handle.
type H = usize;

#[repr(C)]
struct Table {
    version: u32,
    size: usize,
    create: extern "C" fn(&Host, Buf, &mut H, &mut Buf) -> i32,
    ping: extern "C" fn(H, &mut Buf) -> i32,
    close: extern "C" fn(H, &mut Buf) -> i32,
    get: extern "C" fn(H, Buf, &mut OptBuf, &mut Buf) -> i32,
    set: extern "C" fn(H, Buf, Buf, SetOptions, &mut u8, &mut Buf) -> i32,
    del: extern "C" fn(H, *const Buf, usize, &mut u64, &mut Buf) -> i32,
    mget: extern "C" fn(H, *const Buf, usize, &mut Span<OptBuf>, &mut Buf) -> i32,
    others: [usize; 18],
}

thread_local! {
    /// The host has no memory for a block of more bytes.
    pub static LARGEST_BLOCK: Cell<usize> = const { Cell::new(usize::MAX) };
    /// The bytes that the plug-in has taken, less those that it has handed back.
    static LENT: Cell<usize> = const { Cell::new(0) };
}

static HOST: Host = Host(1, size_of::<Host>(), allocate, free);

extern "C" fn allocate(size: usize, align: usize) -> *mut u8 {
    assert_ne!(size, 0);
    if size > LARGEST_BLOCK.get() {
        return ptr::null_mut();
    }
    LENT.set(LENT.get() + size);
    // SAFETY: the size isn't 0.
    unsafe { alloc::alloc(Layout::from_size_align(size, align).unwrap()) }
}

extern "C" fn free(block: *mut u8, size: usize, align: usize) {
    LENT.set(LENT.get() - size);
    // SAFETY: the block is from `allocate`.
    unsafe { alloc::dealloc(block, Layout::from_size_align(size, align).unwrap()) }
}

impl<T: Copy> Span<T> {
    const EMPTY: Self = Self(ptr::null(), 0);

    fn take(self) -> Vec<T> {
        assert_eq!(self.0.is_null(), self.1 == 0);
        if self.1 == 0 {
            return Vec::new();
        }
        // SAFETY: the plug-in has filled the block.
        let items = unsafe { slice::from_raw_parts(self.0, self.1) }.to_vec();
        free(self.0 as *mut u8, size_of_val(&items[..]), align_of::<T>());
        items
    }
}

impl OptBuf {
    fn take(self) -> Option<Vec<u8>> {
        Some(self.0.take()).filter(|_| self.1 == 1)
    }
}

fn lend(bytes: &[u8]) -> Buf {
    if bytes.is_empty() { Span::EMPTY } else { Span(bytes.as_ptr(), bytes.len()) }
}

fn lend_all(keys: &[&str]) -> Vec<Buf> {
    keys.iter().map(|key| lend(key.as_bytes())).collect()
}

fn outcome(call: impl FnOnce(&mut Buf) -> i32) -> Result<(), Fault> {
    let mut error = Span::EMPTY;
    let fault = (call(&mut error), String::from_utf8(error.take()).unwrap());
    if fault == (0, String::new()) { Ok(()) } else { Err(fault) }
}

/// The loaded library, and a cache that it has made. Dropping it closes the one and unloads the other.
pub struct Plugin {
    library: usize,
    table: &'static Table,
    handle: H,
}

impl Plugin {
    pub fn create(params: &Value) -> Result<Self, Fault> {
        let path = env::var_os(BUILT_PLUG_IN).unwrap_or_else(|| plug_in().into());
        let path = CString::new(path.into_vec()).unwrap();
        // SAFETY: it is our library, and the symbol has this type.
        let (library, table) = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null());
            let entry = libc::dlsym(library, c"openviking_cache_provider_v1".as_ptr());
            assert!(!entry.is_null());
            (library, mem::transmute::<*mut c_void, extern "C" fn() -> &'static Table>(entry)())
        };
        assert_eq!((table.version, table.size, table.others), (1, 216, [0; 18]));
        let (json, mut handle) = (params.to_string(), 0);
        outcome(|error| (table.create)(&HOST, lend(json.as_bytes()), &mut handle, error))?;
        Ok(Self { library: library as usize, table, handle })
    }

    /// As OpenViking starts it.
    pub fn start(params: &Value) -> Self {
        let plugin = Self::create(params).unwrap();
        plugin.ping().unwrap();
        plugin
    }

    pub fn ping(&self) -> Result<(), Fault> {
        outcome(|error| (self.table.ping)(self.handle, error))
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let (key, mut value) = (lend(key.as_bytes()), OptBuf(Span::EMPTY, 0));
        outcome(|error| (self.table.get)(self.handle, key, &mut value, error)).unwrap();
        value.take()
    }

    pub fn mget(&self, keys: &[&str]) -> Result<Vec<Option<Vec<u8>>>, Fault> {
        let (keys, mut values, mget) = (lend_all(keys), Span::EMPTY, self.table.mget);
        outcome(|error| mget(self.handle, keys.as_ptr(), keys.len(), &mut values, error))?;
        Ok(values.take().into_iter().map(OptBuf::take).collect())
    }

    pub fn set(&self, key: &str, value: impl AsRef<[u8]>) {
        self.set_with(key, value.as_ref(), SetOptions(-1, 0, 0)).unwrap();
    }

    pub fn set_with(&self, key: &str, value: &[u8], options: SetOptions) -> Result<(), Fault> {
        let (key, value, mut result) = (lend(key.as_bytes()), lend(value), 9);
        outcome(|error| (self.table.set)(self.handle, key, value, options, &mut result, error))?;
        assert_eq!(result, 0);
        Ok(())
    }

    pub fn del(&self, keys: &[&str]) -> u64 {
        let (keys, mut removed, del) = (lend_all(keys), 0, self.table.del);
        outcome(|error| del(self.handle, keys.as_ptr(), keys.len(), &mut removed, error)).unwrap();
        removed
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        let closed = outcome(|error| (self.table.close)(self.handle, error));
        // SAFETY: nothing of the library is used again.
        unsafe { libc::dlclose(self.library as *mut c_void) };
        if !std::thread::panicking() {
            assert_eq!((closed, LENT.get()), (Ok(()), 0));
        }
    }
}
