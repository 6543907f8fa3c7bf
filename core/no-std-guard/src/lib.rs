//! Proves that the core is `no_std`. If anything in it links `std`, there are
//! two panic handlers, and this fails:
//!
//! ```sh
//! cargo check -p ragfs-no-std-guard --features panic-handler
//! ```

#![no_std]

pub use ragfs_core::Engine;

#[cfg(feature = "panic-handler")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
