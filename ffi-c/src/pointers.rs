//! Turns a caller's pointers into references, refusing those that can't be right.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::{ptr, slice};

use crate::ragfs_result;
use crate::result::{Failure, Result};

/// A `const char *`: null, or a string that ends with a NUL.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    /// No string.
    pub const NULL: Self = Self(ptr::null(), PhantomData);

    pub(crate) fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: it was made of a `CStr`, or came from C under the same rules.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

impl<'a> From<&'a CStr> for Text<'a> {
    fn from(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }
}

#[inline]
pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Failure::new(ragfs_result::NullPointer, format_args!("{name} is null")))
}

/// Refuses a length that no array has, and a null pointer unless the array is empty.
#[inline]
pub(crate) fn check_array<T>(start: *const T, len: usize, name: &str) -> Result {
    if len > isize::MAX.unsigned_abs() / size_of::<T>() {
        return Err(Failure::invalid(format_args!("{name} can't have a length of {len}")));
    }
    required((len == 0 || !start.is_null()).then_some(()), name)
}

/// # Safety
/// Unless [`check_array`] refuses it, `start` has `len` items that don't change during `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(start: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    check_array(start, len, name)?;
    // SAFETY: it isn't null or too long, and the caller vouches for the rest.
    Ok(if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start, len) } })
}

/// The `struct_size` of a struct that can grow, so that the caller's may be longer than `T`.
/// Once a `T` has grown, its earlier sizes must pass too.
///
/// # Safety
/// `start` is null, or points to a struct that starts with its size.
pub(crate) unsafe fn struct_size<T>(start: *const T, name: &str) -> Result<usize> {
    // SAFETY: the caller vouches for the first field.
    let size = *required(unsafe { start.cast::<usize>().as_ref() }, name)?;
    if !(size_of::<T>()..=4096).contains(&size) {
        let fault = format_args!("{name}->struct_size is {size}: set it to the struct's sizeof");
        return Err(Failure::invalid(fault));
    }
    Ok(size)
}
