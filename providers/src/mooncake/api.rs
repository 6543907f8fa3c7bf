//! Mooncake Store's C API (`store_c.h`), from a library that is loaded at run time.

use std::env;
use std::error::Error;
use std::ffi::{c_char, c_int, c_void};

use libloading::Library;

use crate::OpenError;

const VARIABLE: &str = "MOONCAKE_STORE_LIBRARY";
const DEFAULT_LIBRARY: &str = "libmooncake_store.so";

pub(super) type Handle = *mut c_void;
type Text = *const c_char;
type Buffers = *const *mut u8;

/// `mooncake_replicate_config_t` has had two layouts. Both start with the number of replicas,
/// take zero as the default of all else, and are smaller than this.
pub(super) type Replication = [usize; 16];

macro_rules! api {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        #[derive(Clone, Copy)]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Api {
            fn find(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the header's signatures, and the library is never unloaded.
                unsafe {
                    Ok(Self { $($name: *library.get(concat!("mooncake_store_", stringify!($name)))?,)* })
                }
            }
        }
    };
}

api! {
    create() -> Handle;
    destroy(Handle) -> ();
    setup(Handle, Text, Text, u64, u64, Text, Text, Text) -> c_int;
    register_buffer(Handle, *mut u8, usize) -> c_int;
    batch_get_into(Handle, *const Text, Buffers, *const usize, usize, *mut i64) -> c_int;
    batch_put_from(Handle, *const Text, Buffers, *const usize, usize, *const Replication, *mut c_int) -> c_int;
    batch_is_exist(Handle, *const Text, usize, *mut c_int) -> c_int;
    remove(Handle, Text, c_int) -> c_int;
}

impl Api {
    /// The library stays loaded for good, as threads of its own outlive its clients.
    pub fn load() -> Result<Self, OpenError> {
        let path = env::var_os(VARIABLE).filter(|path| !path.is_empty());
        // SAFETY: the operator vouches for the library, whose initialisers run now.
        let library = unsafe { Library::new(path.unwrap_or(DEFAULT_LIBRARY.into())) };
        library.and_then(|library| Self::find(Box::leak(library.into()))).map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            OpenError::Library(format!(
                "{cause}; set {VARIABLE} to the path of {DEFAULT_LIBRARY} or, with the makers' \
                 wheel, of the adapter that providers/mooncake-adapter/build.sh builds"
            ))
        })
    }
}
