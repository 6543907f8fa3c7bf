//! The key-value store.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::time::Duration;

use ragfs_host::{BlockingStore, Error, MAX_KEY_LEN, ProcessBound};

use crate::pointers::{array, check_array, required};
use crate::result::{Failure, Result, free, guard};
use crate::{ragfs_options, ragfs_result, ragfs_slice, ragfs_value};

/// An open store. Its keys are any 0 to 4,096 bytes.
pub struct ragfs_store(ProcessBound<BlockingStore>);

/// Opens a store and recovers what it held. It waits up to 2 s if another has the directory.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_store_open(
    options: Option<&ragfs_options>,
    store: Option<&mut MaybeUninit<Box<ragfs_store>>>,
) -> ragfs_result {
    guard(|| {
        let (options, out) = (required(options, "options")?, required(store, "store")?);
        let options = options.0.lock().clone();
        out.write(Box::new(ragfs_store(ProcessBound::new(BlockingStore::open(&options)?))));
        Ok(())
    })
}

/// Gets the key's value, for the caller to free. A miss is `RAGFS_RESULT_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_store_get(
    store: Option<&ragfs_store>,
    key: *const c_void,
    key_len: usize,
    value: Option<&mut MaybeUninit<ragfs_value>>,
) -> ragfs_result {
    guard(|| {
        let (store, out) = (usable(store)?, required(value, "value")?);
        // SAFETY: the caller lends the key.
        let Some(found) = store.get(unsafe { lent_key(key, key_len) }?)? else {
            return Err(Failure::MISS);
        };
        out.write(found.into());
        Ok(())
    })
}

/// Copies the key's value into `buffer`, and sets `value_len`. A hit in RAM allocates nothing.
///
/// `RAGFS_RESULT_BUFFER_TOO_SMALL` sets `value_len` too, and leaves the buffer as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_store_get_into(
    store: Option<&ragfs_store>,
    key: *const c_void,
    key_len: usize,
    buffer: *mut c_void,
    buffer_len: usize,
    value_len: Option<&mut MaybeUninit<usize>>,
) -> ragfs_result {
    guard(|| {
        let (store, out) = (usable(store)?, required(value_len, "value_len")?);
        let buffer = buffer.cast::<u8>();
        check_array(buffer, buffer_len, "buffer")?;
        let copy = |value: &[u8]| {
            if value.len() <= buffer_len {
                // SAFETY: the caller's buffer has room, and copying nothing suits any pointer.
                unsafe { buffer.copy_from_nonoverlapping(value.as_ptr(), value.len()) };
            }
            value.len()
        };
        // SAFETY: the caller lends the key.
        let Some(len) = store.get_with(unsafe { lent_key(key, key_len) }?, copy)? else {
            return Err(Failure::MISS);
        };
        out.write(len);
        if len > buffer_len {
            let fault = format_args!("the value has {len} bytes, and the buffer {buffer_len}");
            return Err(Failure::new(ragfs_result::BufferTooSmall, fault));
        }
        Ok(())
    })
}

/// Gets `count` keys into as many `values`, for the caller to free. A miss has null `data`.
///
/// Its disk reads overlap, on threads that it starts as they are needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_store_get_many(
    store: Option<&ragfs_store>,
    keys: *const ragfs_slice,
    count: usize,
    values: *mut ragfs_value,
) -> ragfs_result {
    guard(|| {
        let store = usable(store)?;
        check_array(values, count, "values")?;
        // SAFETY: the caller lends the array,
        let keys = unsafe { array(keys, count, "keys") }?.iter();
        // SAFETY: and each key in it.
        let keys = keys.map(|key| unsafe { lent_key(key.data, key.len) });
        let found = store.get_many(&keys.collect::<Result<Vec<_>>>()?)?;
        for (at, value) in found.into_iter().enumerate() {
            // SAFETY: the caller has room for a value for each key.
            unsafe { values.add(at).write(value.map_or(ragfs_value::NONE, Into::into)) };
        }
        Ok(())
    })
}

/// Sets the key's value, for `ttl_ms` milliseconds or, with 0, until it is evicted. It waits if
/// the disk is behind. After `RAGFS_RESULT_TOO_LARGE` the key still has its old value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_store_put(
    store: Option<&ragfs_store>,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    ttl_ms: u64,
) -> ragfs_result {
    guard(|| {
        let store = usable(store)?;
        store.check_put(key_len, value_len)?;
        // SAFETY: the caller lends both.
        let (key, value) =
            unsafe { (lent_key(key, key_len)?, array(value.cast::<u8>(), value_len, "value")?) };
        Ok(store.put(key, value, (ttl_ms > 0).then(|| Duration::from_millis(ttl_ms)))?)
    })
}

/// Removes the key, if it is there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ragfs_store_delete(
    store: Option<&ragfs_store>,
    key: *const c_void,
    key_len: usize,
) -> ragfs_result {
    // SAFETY: the caller lends the key.
    guard(|| Ok(usable(store)?.delete(unsafe { lent_key(key, key_len) }?)?))
}

/// Removes every key.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_store_clear(store: Option<&ragfs_store>) -> ragfs_result {
    guard(|| Ok(usable(store)?.clear()?))
}

/// Writes and syncs everything, and frees the directory. Other threads may still be using the
/// handle: they get `RAGFS_RESULT_CLOSED`. Closing again does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_store_close(store: Option<&ragfs_store>) -> ragfs_result {
    let unclean = |error| format!("cannot close the store cleanly: {error}");
    guard(|| usable(store)?.close().map_err(|error| Failure::new(ragfs_result::Io, unclean(error))))
}

/// Frees the handle. The store closes, unless a filesystem is still using it.
#[unsafe(no_mangle)]
pub extern "C" fn ragfs_store_free(store: Option<Box<ragfs_store>>) {
    free(store);
}

#[inline]
pub(crate) fn usable(store: Option<&ragfs_store>) -> Result<&BlockingStore> {
    Ok(required(store, "store")?.0.get()?)
}

/// A length that is too great is refused before any byte is read, as it may be a mistake.
///
/// # Safety
/// That of [`array`].
#[inline]
unsafe fn lent_key<'a>(key: *const c_void, len: usize) -> Result<&'a [u8]> {
    if len > MAX_KEY_LEN {
        return Err(Error::KeyTooLong { len }.into());
    }
    // SAFETY: the caller vouches for it.
    unsafe { array(key.cast(), len, "key") }
}
