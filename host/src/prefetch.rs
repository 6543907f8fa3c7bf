//! The processor's prefetch instruction, which unlike a load doesn't hold up the next lock.

#![cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "it has no safe, stable form"))]

#[inline]
pub(crate) fn prefetch<T>(place: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has it, and it reads nothing that the program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(place).cast());
    }
    _ = place;
}
