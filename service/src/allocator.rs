//! Keeps the C library from hoarding the buffers of large values.

/// Once glibc has freed a large block, it keeps ones of that size in each
/// thread's arena, outside any budget of ours. Fixed thresholds end that.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the setting has no safe wrapper")]
pub(crate) fn return_large_buffers() {
    // SAFETY: it takes plain integers, and there is no other thread yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1280 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2560 << 10);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn return_large_buffers() {}
