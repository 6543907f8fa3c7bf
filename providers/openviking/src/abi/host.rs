//! Hands answers and errors to the host, in its own memory.

use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;

use bytes::Bytes;

use super::types::{Buf, Host, OptBuf, Out, Span, Status, VERSION};

// The host refuses more.
const MAX_VALUE_LEN: usize = 64 << 20;
const MAX_REPLY_LEN: usize = 128 << 20;
const MAX_ERROR_LEN: usize = 64 << 10;
pub const MAX_ITEMS: usize = 100_000;

/// Why a call failed.
pub struct Fault(pub Status, pub String);

impl Fault {
    pub fn null() -> Self {
        Self(Status::BadArgument, "an argument is a null pointer".into())
    }
}

/// The host's `alloc`.
#[derive(Clone, Copy)]
pub struct Allocator(unsafe extern "C" fn(usize, usize) -> *mut u8);

impl Allocator {
    /// `None` if the host speaks another version.
    ///
    /// # Safety
    /// `host` is null, or starts with a version and its own size. Its `alloc` is as the ABI says.
    pub unsafe fn of(host: *const Host) -> Option<Self> {
        // SAFETY: the caller's promise. `alloc` is read only if the size covers it.
        unsafe {
            let fits =
                !host.is_null() && (*host).version == VERSION && (*host).size >= size_of::<Host>();
            if fits { (*host).alloc.map(Self) } else { None }
        }
    }

    /// Runs a call, and turns its fault or panic into a status and a message.
    pub fn guard(self, error: Out<Buf>, call: impl FnOnce() -> Result<(), Fault>) -> Status {
        let Fault(status, message) = match panic::catch_unwind(AssertUnwindSafe(call)) {
            Ok(Ok(())) => return Status::Ok,
            Ok(Err(fault)) => fault,
            Err(_) => Fault(Status::Internal, "the ragfs plug-in has panicked".into()),
        };
        if let Some(error) = error {
            let message = &message[..message.floor_char_boundary(MAX_ERROR_LEN)];
            error.write(self.copy(message.as_bytes()).unwrap_or(Buf::EMPTY));
        }
        status
    }

    /// A value that the host has no room for is a miss.
    pub fn value(self, value: Option<Bytes>) -> OptBuf {
        let buf = value.filter(|value| value.len() <= MAX_VALUE_LEN).and_then(|it| self.copy(&it));
        buf.map_or(OptBuf::MISS, |buf| OptBuf { buf, is_present: 1 })
    }

    pub fn values(self, values: Vec<Option<Bytes>>) -> Result<Span<OptBuf>, Fault> {
        // The array comes first, so that a failure leaves nothing to free.
        let array = self.copy(&vec![OptBuf::MISS; values.len()]);
        let array =
            array.ok_or_else(|| Fault(Status::Internal, "the host has no memory".into()))?;
        let mut room = MAX_REPLY_LEN - array.len * size_of::<OptBuf>();
        for (at, value) in values.into_iter().enumerate() {
            let item = self.value(value.filter(|value| value.len() <= room));
            room -= item.buf.len;
            // SAFETY: the array is ours until we return it, and has an item for each value.
            unsafe { array.start.cast_mut().add(at).write(item) };
        }
        Ok(array)
    }

    fn copy<T: Copy>(self, items: &[T]) -> Option<Span<T>> {
        if items.is_empty() {
            return Some(Span::EMPTY);
        }
        // SAFETY: `alloc` gives null, or a new block of that size and alignment.
        unsafe {
            let block = NonNull::new(self.0(size_of_val(items), align_of::<T>()))?.cast::<T>();
            block.as_ptr().copy_from_nonoverlapping(items.as_ptr(), items.len());
            Some(Span { start: block.as_ptr(), len: items.len() })
        }
    }
}
