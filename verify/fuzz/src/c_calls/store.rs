//! The store's calls, against a map.

use std::collections::HashMap;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::ptr;

use ragfs_c::ragfs_result::{
    BufferTooSmall, Closed, InvalidArgument, NotFound, NullPointer, TooLarge,
};
use ragfs_c::*;

use super::{Held, c_path, expect, output};
use crate::input::Input;

const MIB: u64 = 1 << 20;
/// The last of each is too long.
const KEY_LENS: [usize; 5] = [1, 2, 0, 4096, 4097];
const VALUE_LENS: [usize; 6] = [1, 0, 600, 5_000, 80_000, 2 << 20];
static KEY_BYTES: [u8; 4097] = [0; _];

pub struct Store {
    pub handle: Option<Box<ragfs_store>>,
    dir: Option<PathBuf>,
    is_closed: bool,
    /// By the key's length.
    model: HashMap<usize, Vec<u8>>,
}

impl Store {
    pub fn new(dir: Option<PathBuf>) -> Self {
        Self { handle: None, dir, is_closed: false, model: HashMap::new() }
    }

    /// One with files comes back whole, also after an open with a size that can't work.
    pub fn reopen(&mut self, input: &mut Input) {
        ragfs_store_free(self.handle.take());
        self.is_closed = false;
        if self.dir.is_none() {
            self.model.clear();
        }
        let dir = self.dir.as_deref().map(c_path);
        let dir = dir.as_deref().map_or(Text::NULL, Text::from);
        let (_, owned) = output(|out| ragfs_options_new(dir, out));
        let options = owned.as_deref();
        let mut sizes = [8 * MIB, 8 * MIB, MIB, 1, input.below(2) as u64 * MIB];
        let mut faults = Vec::new();
        if let Some(size) = sizes.get_mut(31 - input.below(32)) {
            *size = u64::MAX << input.below(64);
            faults.push(InvalidArgument);
        }
        // A store in RAM looks at the first alone.
        faults.retain(|_| self.dir.is_some() || sizes[0] != 8 * MIB);
        for result in [
            ragfs_options_set_memory_capacity(options, sizes[0]),
            ragfs_options_set_disk_capacity(options, sizes[1]),
            ragfs_options_set_region_size(options, sizes[2]),
            ragfs_options_set_append_shards(options, sizes[3] as usize),
            ragfs_options_set_l1_capacity(options, sizes[4]),
        ] {
            expect(result, &[]);
        }
        let result;
        (result, self.handle) = output(|out| ragfs_store_open(options, out));
        expect(result, &faults);
        ragfs_options_free(owned);
    }

    pub(super) fn call(&mut self, input: &mut Input, held: &mut Vec<Held>) {
        let (store, mut faults) = (self.handle.as_deref(), Vec::new());
        faults.extend(store.is_none().then_some(NullPointer));
        let action = input.below(16);
        if action == 15 {
            self.is_closed = expect(ragfs_store_close(store), &faults);
            return;
        }
        faults.extend(self.is_closed.then_some(Closed));
        if action == 14 {
            if expect(ragfs_store_clear(store), &faults) {
                self.model.clear();
            }
            return;
        }
        let ragfs_slice { data: key, len } = key(input, &mut faults);
        let stored = self.model.get(&len).cloned();
        match action {
            0..6 => {
                let value = vec![input.any::<u8>(); VALUE_LENS[input.below(VALUE_LENS.len())]];
                faults.extend((value.len() as u64 > MIB).then_some(TooLarge));
                let data = lend(input, &value, &mut faults);
                let ttl = input.pick(&[0, 3_600_000, 1 << 63, u64::MAX]).unwrap_or(0);
                // SAFETY: each pointer is null, or has its length.
                let result = unsafe { ragfs_store_put(store, key, len, data, value.len(), ttl) };
                if expect(result, &faults) {
                    self.model.insert(len, value);
                }
            }
            6 | 7 => {
                // SAFETY: as above.
                if expect(unsafe { ragfs_store_delete(store, key, len) }, &faults) {
                    self.model.remove(&len);
                }
            }
            8 | 9 => {
                faults.extend(stored.is_none().then_some(NotFound));
                // SAFETY: as above.
                let (result, value) =
                    output(|out| unsafe { ragfs_store_get(store, key, len, out) });
                expect(result, &faults);
                held.extend(value.zip(stored).map(|(value, stored)| Held(value, stored)));
            }
            10 | 11 => {
                faults.extend(stored.is_none().then_some(NotFound));
                let stored = stored.unwrap_or_default();
                let room = input.vary(stored.len() as u64).min(100_000) as usize;
                faults.extend((room < stored.len()).then_some(BufferTooSmall));
                let (mut buffer, mut told) = (vec![b'?'; room + 1], MaybeUninit::new(usize::MAX));
                let (mut expected, start) = (buffer.clone(), buffer.as_mut_ptr().cast());
                // SAFETY: as above.
                let result =
                    unsafe { ragfs_store_get_into(store, key, len, start, room, Some(&mut told)) };
                if expect(result, &faults) {
                    expected[..stored.len()].copy_from_slice(&stored);
                }
                let is_told = matches!(result, ragfs_result::Ok | BufferTooSmall);
                // SAFETY: it had a value before the call.
                let told = unsafe { told.assume_init() };
                assert_eq!(told, if is_told { stored.len() } else { usize::MAX });
                assert!(buffer == expected);
            }
            _ => {
                let mut keys = vec![ragfs_slice { data: key, len }];
                keys.extend((0..input.below(4)).map(|_| self::key(input, &mut faults)));
                let mut values: Vec<_> = keys.iter().map(|_| ragfs_value::NONE).collect();
                let (count, out) = (keys.len(), values.as_mut_ptr());
                // SAFETY: as above, and both arrays have `count` items.
                let result = unsafe { ragfs_store_get_many(store, keys.as_ptr(), count, out) };
                let is_ok = expect(result, &faults);
                for (key, value) in keys.iter().zip(values) {
                    match self.model.get(&key.len).filter(|_| is_ok) {
                        Some(stored) => held.push(Held(value, stored.clone())),
                        None => assert!(value.data.is_null()),
                    }
                }
            }
        }
    }
}

fn key(input: &mut Input, faults: &mut Vec<ragfs_result>) -> ragfs_slice {
    let len = KEY_LENS[input.below(KEY_LENS.len())];
    faults.extend((len == KEY_BYTES.len()).then_some(TooLarge));
    ragfs_slice { data: lend(input, &KEY_BYTES[..len], faults), len }
}

/// Now and then it is null, which only suits no bytes.
fn lend(input: &mut Input, bytes: &[u8], faults: &mut Vec<ragfs_result>) -> *const c_void {
    if input.below(16) < 15 {
        return bytes.as_ptr().cast();
    }
    faults.extend((!bytes.is_empty()).then_some(NullPointer));
    ptr::null()
}
