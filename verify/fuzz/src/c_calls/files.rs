//! The filesystem's calls, against the standard library's on a twin directory.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{ptr, slice};

use ragfs_c::ragfs_result::{
    AlreadyExists, DirectoryNotEmpty, InvalidArgument, InvalidPath, IsADirectory, NotADirectory,
    NotFound, NullPointer,
};
use ragfs_c::*;

use super::{Held, c_path, expect, output};
use crate::input::Input;

const PATHS: [&CStr; 5] = [c"a", c"b", c"a/a", c"a/b", c"b/a"];
/// What a path that exists, or doesn't, may be refused with.
const REFUSALS: [ragfs_result; 6] =
    [NotFound, AlreadyExists, NotADirectory, IsADirectory, DirectoryNotEmpty, InvalidArgument];

pub struct Files {
    handle: Option<Box<ragfs_fs>>,
    twin: PathBuf,
}

impl Files {
    pub fn open(dir: &Path, store: &ragfs_store) -> Self {
        let [root, twin] = ["root", "twin"].map(|name| dir.join(name));
        fs::create_dir_all(&root).and(fs::create_dir_all(&twin)).expect("the directory is ours");
        let root = c_path(&root);
        let (result, handle) = output(|out| ragfs_fs_open_root((&*root).into(), Some(store), out));
        expect(result, &[]);
        Self { handle, twin }
    }

    pub(super) fn call(&self, input: &mut Input, held: &mut Vec<Held>) {
        let handle = self.handle.as_deref();
        let (path, twin) = self.path(input);
        let (number, data) =
            (u64::from(input.any::<u8>()), vec![input.any::<u8>(); 1 + input.below(9)]);
        let (start, len) = (data.as_ptr().cast(), data.len());
        let open = |creates, appends| {
            File::options().write(true).create(creates).append(appends).open(&twin)
        };
        let (result, expected) = match input.below(16) {
            // SAFETY: `start` has `len` bytes.
            0 | 1 => (unsafe { ragfs_fs_write(handle, path, start, len) }, fs::write(&twin, &data)),
            2 => (
                // SAFETY: as above.
                unsafe { ragfs_fs_append(handle, path, start, len) },
                open(true, true).and_then(|mut file| file.write_all(&data)),
            ),
            3 => (
                // SAFETY: as above.
                unsafe { ragfs_fs_write_at(handle, path, number, start, len) },
                open(true, false).and_then(|file| file.write_all_at(&data, number)),
            ),
            4 => (ragfs_fs_create(handle, path), File::create_new(&twin).map(drop)),
            5 => (
                ragfs_fs_truncate(handle, path, number),
                open(false, false).and_then(|file| file.set_len(number)),
            ),
            6 => (ragfs_fs_mkdir(handle, path), fs::create_dir(&twin)),
            7 => (ragfs_fs_mkdir_all(handle, path), fs::create_dir_all(&twin)),
            8 => (
                ragfs_fs_remove(handle, path),
                fs::remove_file(&twin).or_else(|_| fs::remove_dir(&twin)),
            ),
            9 => (
                ragfs_fs_remove_all(handle, path),
                fs::remove_file(&twin).or_else(|_| fs::remove_dir_all(&twin)),
            ),
            10 => {
                let (to, twin_to) = self.path(input);
                (ragfs_fs_rename(handle, path, to), fs::rename(&twin, twin_to))
            }
            11 => {
                let (offset, len) = (input.vary(0), input.vary(0));
                let (result, value) =
                    output(|out| ragfs_fs_read_range(handle, path, offset, len, out));
                let most = if len == 0 { usize::MAX } else { len as usize };
                let part =
                    |all: Vec<u8>| all.into_iter().skip(offset as usize).take(most).collect();
                let hold = |part| held.extend(value.map(|value| Held(value, part)));
                (result, fs::read(&twin).map(part).map(hold))
            }
            12 => self.list(path, &twin),
            13 => return self.search(input),
            14 => (ragfs_fs_close(handle), Ok(())),
            _ => {
                let faulty = [
                    (Text::NULL, NullPointer),
                    (c"a/..".into(), InvalidPath),
                    (c"\xff".into(), InvalidPath),
                ];
                let (path, fault) = faulty[input.below(faulty.len())];
                expect(ragfs_fs_mkdir(handle, path), &[fault]);
                return;
            }
        };
        expect(result, if expected.is_ok() { &[] } else { &REFUSALS });
        let (result, value) = output(|out| ragfs_fs_read(handle, path, out));
        let content = fs::read(&twin).ok();
        expect(result, if content.is_some() { &[] } else { &REFUSALS });
        held.extend(value.zip(content).map(|(value, content)| Held(value, content)));
    }

    fn path(&self, input: &mut Input) -> (Text<'static>, PathBuf) {
        let path = PATHS[input.below(PATHS.len())];
        (path.into(), self.twin.join(&*path.to_string_lossy()))
    }

    fn list(&self, path: Text, twin: &Path) -> (ragfs_result, io::Result<()>) {
        // SAFETY: null stands for the default options.
        let call = |out: Option<&mut _>| unsafe {
            ragfs_fs_ls(self.handle.as_deref(), path, ptr::null(), out)
        };
        let (result, entries) = output(call);
        let names = entries.map(names);
        let expected = fs::read_dir(twin).map(|entries| {
            let name = |entry: fs::DirEntry| c_path(entry.file_name().as_ref());
            assert_eq!(names, Some(entries.flatten().map(name).collect()));
        });
        (result, expected)
    }

    /// Any pattern is either refused, or finds only what is there.
    fn search(&self, input: &mut Input) {
        let pattern: Vec<u8> = (0..input.below(8)).map(|_| input.any::<u8>().max(1)).collect();
        let pattern = CString::new(pattern).expect("it has no NUL");
        let (handle, root, pattern) = (self.handle.as_deref(), c"/".into(), (&*pattern).into());
        // SAFETY: null stands for the default options.
        let (result, found) =
            output(|out| unsafe { ragfs_fs_glob(handle, root, pattern, ptr::null(), out) });
        expect(result, if found.is_some() { &[] } else { &[InvalidArgument] });
        let exists = |name: &CString| self.twin.join(&*name.to_string_lossy()).exists();
        assert!(found.map(names).iter().flatten().all(exists));
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        ragfs_fs_free(self.handle.take());
    }
}

/// Takes over a list from the library.
fn names(list: *mut ragfs_entries) -> BTreeSet<CString> {
    // SAFETY: the list, its items and their strings last until it is freed, once.
    unsafe {
        let entries = slice::from_raw_parts((*list).items, (*list).count);
        let names = entries.iter().map(|entry| CStr::from_ptr(entry.rel_path).into()).collect();
        ragfs_entries_free(list);
        names
    }
}
