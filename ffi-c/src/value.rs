//! Bytes that pass between the caller and the library.

use std::ffi::c_void;
use std::{mem, ptr};

use ragfs_host::Bytes;

/// Bytes that the caller lends.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ragfs_slice {
    /// The first byte.
    pub data: *const c_void,
    /// How many there are.
    pub len: usize,
}

/// Bytes that the caller owns, until `ragfs_value_free`. They outlast the handle that they came
/// from. Copying the struct moves them: free only one copy.
#[repr(C)]
pub struct ragfs_value {
    /// The bytes, with no NUL after them. It is null only for a miss, or once they are freed.
    pub data: *const u8,
    /// How many there are.
    pub len: usize,
    /// For the library alone.
    owner: [*mut c_void; 4],
}

impl ragfs_value {
    /// A miss.
    pub const NONE: Self = Self { data: ptr::null(), len: 0, owner: [ptr::null_mut(); 4] };
}

impl From<Bytes> for ragfs_value {
    #[inline]
    fn from(bytes: Bytes) -> Self {
        let (data, len) = (bytes.as_ptr(), bytes.len());
        // SAFETY: a `Bytes` is four words with no padding. Boxing it would cost an allocation.
        Self { data, len, owner: unsafe { mem::transmute::<Bytes, [*mut c_void; 4]>(bytes) } }
    }
}

/// Frees the bytes and zeroes the struct. It does nothing to one that is all zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_value_free(value: Option<&mut ragfs_value>) {
    if let Some(value) = value.filter(|value| !value.data.is_null()) {
        let owner = mem::replace(value, ragfs_value::NONE).owner;
        // SAFETY: a value with data was made of a `Bytes`, which only this copy of it owns.
        drop(unsafe { mem::transmute::<[*mut c_void; 4], Bytes>(owner) });
    }
}
