//! The calls of `bridge.cc`. Each fails with the SDK's code and message.

pub(super) use self::ffi::{Client, Slice, connect};

#[cxx::bridge(namespace = "ragfs")]
mod ffi {
    struct Slice<'a> {
        bytes: &'a [u8],
    }

    unsafe extern "C++" {
        include!("ragfs-providers/src/yuanrong/bridge.h");

        type Client;

        fn connect(
            host: &str,
            port: i32,
            connect_ms: i32,
            call_ms: i32,
        ) -> Result<UniquePtr<Client>>;
        fn fetch(self: &Client, keys: &[Slice]) -> Result<UniquePtr<CxxVector<CxxString>>>;
        fn set(self: &Client, keys: &[Slice], values: &[Slice]) -> Result<()>;
        fn del(self: &Client, keys: &[Slice]) -> Result<()>;
    }
}

// SAFETY: the SDK's client is made to be called from many threads at once.
unsafe impl Send for Client {}
// SAFETY: as for `Send`.
unsafe impl Sync for Client {}
