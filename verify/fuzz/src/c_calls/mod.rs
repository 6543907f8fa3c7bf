//! Sequences of calls on the C library, sound or not, against a model.

#![expect(unsafe_code, reason = "it calls as C does")]

mod files;
mod store;

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ragfs_c::{ragfs_last_error, ragfs_result, ragfs_value, ragfs_value_free};

use self::files::Files;
use self::store::Store;
use crate::input::Input;

/// Too few to fill the store, so that the model knows every answer.
const MAX_CALLS: usize = 40;

/// Each call gives the model's answer, or names a fault that it has. Values outlast their handles.
pub fn c_calls(input: &[u8]) {
    let (input, dir) = (&mut Input::new(input), tempfile::tempdir().expect("there is room"));
    let (mut held, mut files) = (Vec::new(), None);
    let mut store = Store::new(input.any::<bool>().then(|| dir.path().join("store")));
    store.reopen(input);
    for _ in 0..MAX_CALLS {
        match input.below(16) {
            _ if input.is_empty() => break,
            0 => {
                // It would keep the store open.
                files = None;
                store.reopen(input);
            }
            1..10 => store.call(input, &mut held),
            _ => {
                files = files.or_else(|| Some(Files::open(dir.path(), store.handle.as_deref()?)));
                files.iter().for_each(|files| files.call(input, &mut held));
            }
        }
    }
    drop((store, files));
}

/// A value from the library, with what it must still hold when it is freed.
struct Held(ragfs_value, Vec<u8>);

impl Drop for Held {
    fn drop(&mut self) {
        assert!(!self.0.data.is_null(), "a hit has data");
        // SAFETY: a value has `len` bytes until it is freed.
        assert!(unsafe { std::slice::from_raw_parts(self.0.data, self.0.len) } == self.1);
        for _ in 0..2 {
            // SAFETY: it is the only copy, and the first call leaves zeros for the second.
            unsafe { ragfs_value_free(Some(&mut self.0)) };
            assert!(self.0.data.is_null());
        }
    }
}

/// The result and the output of a call.
fn output<T>(
    call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> ragfs_result,
) -> (ragfs_result, Option<T>) {
    let mut out = MaybeUninit::uninit();
    let result = call(Some(&mut out));
    // SAFETY: a call that succeeds has written its output.
    (result, (result == ragfs_result::Ok).then(|| unsafe { out.assume_init() }))
}

/// The result must be one of the faults, or `Ok` if there is none. Returns whether it is `Ok`.
#[track_caller]
fn expect(result: ragfs_result, faults: &[ragfs_result]) -> bool {
    // SAFETY: it is a string that lasts until the next failure.
    let message = unsafe { CStr::from_ptr(ragfs_last_error()) }.to_str().expect("it is UTF-8");
    if faults.is_empty() {
        assert_eq!(result, ragfs_result::Ok, "{message}");
    } else {
        assert!(faults.contains(&result), "{result:?}, for {faults:?}: {message}");
        assert!(!message.is_empty() && !message.contains('\n'), "{message:?}");
    }
    faults.is_empty()
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).expect("it has no NUL")
}
