//! One Mooncake client, behind safe calls. They give the SDK's own codes: below 0 is an error.

use std::ffi::{CString, c_char, c_int};

use bytes::Bytes;
use parking_lot::Mutex;

use super::api::{Api, Handle, Replication};
use crate::MooncakeConfig;
use crate::native::Name;

pub(super) type Code = c_int;

/// The C API's code for a fault of its own.
const INTERNAL_ERROR: Code = -1;

pub(super) struct Client {
    api: Api,
    handle: Handle,
    pub replicas: usize,
    /// One for each thread. RDMA moves only memory that is registered, as these are.
    buffers: Mutex<Vec<Vec<u8>>>,
}

// SAFETY: the SDK's client is made to be called from many threads at once.
unsafe impl Send for Client {}
// SAFETY: as for `Send`.
unsafe impl Sync for Client {}

impl Client {
    /// `config` has been validated.
    pub fn connect(api: Api, config: &MooncakeConfig, buffer_len: usize) -> Result<Self, Code> {
        let text = |text: &str| CString::new(text).expect("it has no NUL");
        let replicas = config.replica_num as usize;
        // SAFETY: it takes nothing. Every other call refuses the null that it gives on failure.
        let handle = unsafe { (api.create)() };
        let client = Self { api, handle, replicas, buffers: Mutex::default() };
        // SAFETY: the strings live until the end of the statement, and are copied.
        succeeded(unsafe {
            (api.setup)(
                handle,
                text(&config.local_hostname).as_ptr(),
                text(&config.metadata_server).as_ptr(),
                config.global_segment_size,
                config.local_buffer_size,
                text(&config.protocol).as_ptr(),
                text(&config.device_name).as_ptr(),
                text(&config.master_server_addr).as_ptr(),
            )
        })?;
        for _ in 0..config.sdk_concurrency {
            let mut buffer = vec![0; buffer_len];
            // SAFETY: the buffer is freed only after the client has been destroyed.
            succeeded(unsafe { (api.register_buffer)(handle, buffer.as_mut_ptr(), buffer_len) })?;
            client.buffers.lock().push(buffer);
        }
        Ok(client)
    }

    /// Each name gets an equal share of a buffer.
    pub fn get_into_shares(&self, names: &[Name]) -> Result<Vec<Result<Bytes, Code>>, Code> {
        self.with_buffer(|buffer| {
            let (count, share) = (names.len(), buffer.len() / names.len());
            let places: Vec<_> = buffer.chunks_exact_mut(share).map(<[u8]>::as_mut_ptr).collect();
            let (keys, sizes, mut lens) = (keys(names), vec![share; count], vec![0; count]);
            // SAFETY: each array has at least `count` items, and each place has `share` bytes.
            succeeded(unsafe {
                let (keys, places, sizes) = (keys.as_ptr(), places.as_ptr(), sizes.as_ptr());
                (self.api.batch_get_into)(
                    self.handle,
                    keys,
                    places,
                    sizes,
                    count,
                    lens.as_mut_ptr(),
                )
            })?;
            let value = |(len, place): (i64, &[u8])| {
                let len = usize::try_from(len).map_err(|_| len as Code)?;
                place.get(..len).map(Bytes::copy_from_slice).ok_or(INTERNAL_ERROR)
            };
            Ok(lens.into_iter().zip(buffer.chunks_exact(share)).map(value).collect())
        })
    }

    /// Puts as many of the first objects as fit in a buffer, and gives a code for each of those.
    pub fn put_some(&self, objects: &[(Name, &[u8])], replicas: usize) -> Result<Vec<Code>, Code> {
        let mut replication = Replication::default();
        replication[0] = replicas;
        self.with_buffer(|mut free| {
            let (mut keys, mut places, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
            for (name, value) in objects {
                let Some(place) = free.split_off_mut(..value.len()) else { break };
                place.copy_from_slice(value);
                keys.push(name.as_c_str().as_ptr());
                places.push(place.as_mut_ptr());
                sizes.push(place.len());
            }
            let (count, mut codes) = (keys.len(), vec![0; keys.len()]);
            // SAFETY: each array has `count` items, and each place has its size.
            succeeded(unsafe {
                let (keys, places, sizes) = (keys.as_ptr(), places.as_ptr(), sizes.as_ptr());
                let (put, codes) = (self.api.batch_put_from, codes.as_mut_ptr());
                put(self.handle, keys, places, sizes, count, &replication, codes)
            })?;
            Ok(codes)
        })
    }

    /// 1 for each name that a get would find, else 0.
    pub fn exist(&self, names: &[Name]) -> Result<Vec<Code>, Code> {
        let (keys, mut codes) = (keys(names), vec![0; names.len()]);
        // SAFETY: both arrays have an item for each name.
        succeeded(unsafe {
            (self.api.batch_is_exist)(self.handle, keys.as_ptr(), names.len(), codes.as_mut_ptr())
        })?;
        Ok(codes)
    }

    /// Overrides the lease that each read takes.
    pub fn remove(&self, name: &Name) -> Code {
        // SAFETY: the name is a C string.
        unsafe { (self.api.remove)(self.handle, name.as_c_str().as_ptr(), 1) }
    }

    fn with_buffer<T>(&self, work: impl FnOnce(&mut [u8]) -> Result<T, Code>) -> Result<T, Code> {
        let mut buffer = self.buffers.lock().pop().ok_or(INTERNAL_ERROR)?;
        let outcome = work(&mut buffer);
        self.buffers.lock().push(buffer);
        outcome
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // SAFETY: no call is under way, and none follows.
        unsafe { (self.api.destroy)(self.handle) }
    }
}

fn keys(names: &[Name]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_c_str().as_ptr()).collect()
}

fn succeeded(code: Code) -> Result<(), Code> {
    if code < 0 { Err(code) } else { Ok(()) }
}
