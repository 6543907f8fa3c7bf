//! Hints to the processor and the kernel, which change nothing but speed.

#![allow(unsafe_code, reason = "they have no safe, stable form on the targets that have them")]

use std::ops::Range;

/// Unlike a load, this doesn't hold up the next lock.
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

/// Says that `buffer` is about to be filled to its capacity, which for a new buffer of many MiB is
/// several times as fast in huge pages.
#[inline]
pub fn will_fill(buffer: &Vec<u8>) {
    let start = buffer.as_ptr().addr();
    use_huge_pages(start..start + buffer.capacity());
}

#[inline]
pub(crate) fn use_huge_pages(addresses: Range<usize>) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = addresses.start.next_multiple_of(HUGE_PAGE);
    let len = addresses.end.saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes nothing that memory holds.
        unsafe {
            libc::madvise(std::ptr::without_provenance_mut(start), len, libc::MADV_HUGEPAGE);
        }
    }
}
