//! The local backend, on real directories.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use futures_lite::future::{block_on, poll_once};
use futures_lite::{StreamExt, stream};
use ragfs_fs::backend::LocalFs;
use ragfs_fs::{Body, ByteRange, ErrorKind, FileSystem, FsPath, Result, Validator, WriteMode};
use tempfile::TempDir;

/// A root, and beside it `outside/secret`.
struct Fixture {
    fs: LocalFs,
    root: PathBuf,
    outside: PathBuf,
    _dir: TempDir,
}

impl Fixture {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let [root, outside] = ["root", "outside"].map(|name| dir.path().join(name));
        fs::create_dir(&root).and(fs::create_dir(&outside)).unwrap();
        fs::write(outside.join("secret"), "secret").unwrap();
        Self { fs: LocalFs::new(&root).unwrap().with_sync(false), root, outside, _dir: dir }
    }

    fn write(&self, name: &str, content: &'static str) -> Result<()> {
        block_on(self.fs.write(&path(name), content.into()))
    }

    fn read(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8(block_on(self.fs.read(&path(name)))?.into()).unwrap())
    }

    /// Sorted, with an `@` after each link.
    fn names(&self, dir: &str) -> Vec<String> {
        let entries = block_on(self.fs.list(&path(dir))).unwrap().entries.into_iter();
        let mut names: Vec<_> =
            entries.map(|e| e.name + if e.is_link { "@" } else { "" }).collect();
        names.sort();
        names
    }

    fn validator(&self, name: &str) -> Option<Validator> {
        block_on(self.fs.stat(&path(name))).unwrap().validator
    }

    fn settled_validator(&self, name: &str) -> Validator {
        eventually(|| self.validator(name))
    }

    fn files_on_disk(&self) -> usize {
        fs::read_dir(&self.root).unwrap().count()
    }

    fn assert_outside_is_untouched(&self) {
        assert_eq!(fs::read_dir(&self.outside).unwrap().count(), 1);
        assert_eq!(fs::read(self.outside.join("secret")).unwrap(), b"secret");
    }
}

fn path(text: &str) -> FsPath {
    text.parse().unwrap()
}

fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn it_conforms() {
    let local = Fixture::new();
    block_on(ragfs_verify::conformance::check_backend(&local.fs.with_sync(true)));
}

#[test]
fn the_root_must_be_a_directory_and_has_one_identity() {
    let local = Fixture::new();
    assert_eq!(kind(LocalFs::new(local.root.join("missing"))), Some(ErrorKind::NotFound));
    assert_eq!(kind(LocalFs::new(local.outside.join("secret"))), Some(ErrorKind::NotADirectory));
    assert_eq!(LocalFs::new(local.outside.join("../root")).unwrap().backend(), local.fs.backend());
}

#[test]
fn no_link_leads_out() {
    let local = Fixture::new();
    symlink(&local.outside, local.root.join("absolute")).unwrap();
    symlink("../outside", local.root.join("relative")).unwrap();
    symlink("../outside/secret", local.root.join("file")).unwrap();
    symlink(local.outside.join("new"), local.root.join("dangling")).unwrap();
    assert!(local.names("/").is_empty());
    for name in ["absolute/secret", "relative/secret", "relative/new", "file", "dangling"] {
        let (fs, path) = (&local.fs, path(name));
        let kinds = [
            kind(local.read(name)),
            kind(local.write(name, "x")),
            kind(block_on(fs.stat(&path))),
            kind(block_on(fs.list(&path))),
            kind(block_on(fs.truncate(&path, 0))),
            kind(block_on(fs.chmod(&path, 0))),
            kind(block_on(fs.write_with(&path, "x".into(), WriteMode::Append))),
        ];
        assert_eq!(kinds, [Some(ErrorKind::PermissionDenied); 7], "{name}");
    }
    assert!(block_on(local.fs.rename(&path("absolute/secret"), &path("taken"))).is_err());
    assert!(block_on(local.fs.remove(&path("relative/secret"))).is_err());
    block_on(local.fs.remove_all(&path("absolute"))).unwrap();
    local.assert_outside_is_untouched();
}

#[test]
fn a_link_that_is_swapped_meanwhile_does_not_lead_out() {
    let local = Fixture::new();
    fs::create_dir(local.root.join("inside")).unwrap();
    thread::scope(|scope| {
        let swapper = scope.spawn(|| {
            for target in
                [local.root.join("inside"), local.outside.clone()].iter().cycle().take(4000)
            {
                symlink(target, local.root.join("next")).unwrap();
                fs::rename(local.root.join("next"), local.root.join("link")).unwrap();
            }
        });
        while !swapper.is_finished() {
            assert_ne!(local.read("link/secret"), Ok("secret".into()));
            _ = local.write("link/secret", "x");
        }
    });
    local.assert_outside_is_untouched();
}

#[test]
fn links_that_stay_inside_work() {
    let local = Fixture::new();
    fs::create_dir(local.root.join("dir")).unwrap();
    symlink("dir", local.root.join("alias")).unwrap();
    symlink("alias/file", local.root.join("relative")).unwrap();
    symlink(local.root.join("relative"), local.root.join("absolute")).unwrap();
    for (name, content) in [("absolute", "1"), ("relative", "2"), ("alias/file", "3")] {
        local.write(name, content).unwrap();
        assert_eq!([local.read(name).unwrap(), local.read("dir/file").unwrap()], [content; 2]);
    }
    assert_eq!(local.names("/"), ["absolute@", "alias@", "dir", "relative@"]);
    block_on(local.fs.remove_all(&path("alias"))).unwrap();
    assert_eq!(local.names("/"), ["dir"]);
    assert_eq!(local.names("dir"), ["file"]);
}

#[test]
fn odd_entries_neither_hang_a_call_nor_break_a_listing() {
    let local = Fixture::new();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(local.root.join("fifo"))
            .status()
            .unwrap()
            .success()
    );
    let _socket = UnixListener::bind(local.root.join("socket")).unwrap();
    symlink("loop", local.root.join("loop")).unwrap();
    fs::write(local.root.join(OsStr::from_bytes(b"\xff")), "").unwrap();
    local.write("file", "").unwrap();
    assert_eq!(local.names("/"), ["file"]);
    let invalid = ErrorKind::InvalidOperation;
    for (name, expected) in
        [("fifo", invalid), ("socket", invalid), ("loop", ErrorKind::InvalidPath)]
    {
        let kinds = [
            kind(local.read(name)),
            kind(local.write(name, "x")),
            kind(block_on(local.fs.stat(&path(name)))),
            kind(block_on(local.fs.truncate(&path(name), 0))),
            kind(block_on(local.fs.write_with(&path(name), "x".into(), WriteMode::Append))),
        ];
        assert_eq!(kinds, [Some(expected); 5], "{name}");
        assert!(block_on(local.fs.list(&path(name))).is_err());
    }
}

#[test]
fn any_name_that_the_filesystem_takes_works() {
    let local = Fixture::new();
    let names = ["a\nb".to_owned(), "a\\b".to_owned(), "文".repeat(85)];
    for name in &names {
        local.write(name, "x").unwrap();
        assert_eq!(local.read(name).unwrap(), "x");
    }
    assert_eq!(local.names("/"), names);
    let long = "x".repeat(256);
    let kinds = [kind(local.write(&long, "x")), kind(local.read(&long))];
    assert_eq!(kinds, [Some(ErrorKind::InvalidPath); 2]);
}

#[test]
fn a_replace_keeps_the_mode() {
    let local = Fixture::new();
    local.write("file", "old").unwrap();
    block_on(local.fs.chmod(&path("file"), 0o751)).unwrap();
    local.write("file", "new").unwrap();
    assert_eq!(fs::metadata(local.root.join("file")).unwrap().permissions().mode(), 0o100_751);
}

#[test]
fn an_unfinished_replace_neither_shows_nor_stays() {
    let (local, file) = (Fixture::new(), path("file"));
    local.write("file", "old").unwrap();
    let (sender, has_stalled) = std::sync::mpsc::channel();
    let stall = stream::poll_fn(move |_| {
        _ = sender.send(());
        std::task::Poll::Pending
    });
    let stalled = Body::Stream(stream::once(Ok("new".into())).chain(stall).boxed());
    let mut write = local.fs.write_with(&file, stalled, WriteMode::Replace);
    eventually(|| {
        assert!(block_on(poll_once(&mut write)).is_none());
        has_stalled.try_recv().ok()
    });
    // This is what a crash would leave.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags, open};
        let is_unnamed = open(&local.root, OFlags::TMPFILE | OFlags::WRONLY, Mode::RUSR).is_ok();
        assert_eq!(local.files_on_disk(), if is_unnamed { 1 } else { 2 });
    }
    assert_eq!(local.names("/"), ["file"]);
    drop(write);
    eventually(|| (local.files_on_disk() == 1).then_some(()));
    assert_eq!(local.read("file").unwrap(), "old");
}

#[test]
fn a_stream_outlives_a_replace_but_not_a_truncation() {
    let (local, file) = (Fixture::new(), path("file"));
    let open = || {
        block_on(local.fs.write(&file, vec![7; 2 << 20].into())).unwrap();
        block_on(local.fs.open(&file, ByteRange::ALL)).unwrap().body
    };
    let body = open();
    local.write("file", "new").unwrap();
    assert!(block_on(body.collect()).unwrap() == vec![7; 2 << 20]);
    let body = open();
    block_on(local.fs.truncate(&file, 1 << 20)).unwrap();
    assert_eq!(kind(block_on(body.collect())), Some(ErrorKind::Backend));
}

#[test]
fn our_replace_has_a_validator_at_once_and_an_edit_ends_it() {
    let local = Fixture::new();
    let mut seen = Vec::new();
    for _ in 0..100 {
        local.write("file", "ours").unwrap();
        let ours = local.validator("file").unwrap();
        assert!(!seen.contains(&ours));
        seen.push(ours);
        fs::write(local.root.join("file"), "edit").unwrap();
        assert_ne!(local.validator("file"), Some(ours));
    }
}

#[test]
fn a_fresh_timestamp_proves_nothing_but_a_future_one_does() {
    let local = Fixture::new();
    eventually(|| {
        let start = Instant::now();
        fs::write(local.root.join("file"), "x").unwrap();
        let validator = local.validator("file");
        (start.elapsed() < Duration::from_millis(10)).then(|| assert_eq!(validator, None))
    });
    let before = local.settled_validator("file");
    let tomorrow = SystemTime::now() + Duration::from_secs(86_400);
    File::open(local.root.join("file")).unwrap().set_modified(tomorrow).unwrap();
    assert_ne!(local.settled_validator("file"), before);
}

#[test]
fn a_change_under_another_path_outdates_a_listing() {
    let local = Fixture::new();
    for dir in ["real", "hard", "soft"] {
        fs::create_dir(local.root.join(dir)).unwrap();
    }
    local.write("real/file", "x").unwrap();
    symlink("real", local.root.join("alias")).unwrap();
    let append_outdates = |file, dir| {
        let before = local.settled_validator(dir);
        assert_eq!(block_on(local.fs.list(&path(dir))).unwrap().validator, Some(before));
        block_on(local.fs.write_with(&path(file), "x".into(), WriteMode::Append)).unwrap();
        assert_ne!(local.validator(dir), Some(before), "{file} in {dir}");
    };
    append_outdates("alias/file", "real");
    append_outdates("real/file", "alias");
    fs::hard_link(local.root.join("real/file"), local.root.join("hard/file")).unwrap();
    append_outdates("real/file", "hard");

    symlink("../real/file", local.root.join("soft/file")).unwrap();
    local.settled_validator("soft");
    assert_eq!(block_on(local.fs.list(&path("soft"))).unwrap().validator, None);
}

#[test]
fn a_move_into_itself_names_its_cause() {
    let local = Fixture::new();
    fs::create_dir(local.root.join("dir")).unwrap();
    symlink("dir", local.root.join("alias")).unwrap();
    for to in ["dir/inner", "alias/inner"] {
        let error = block_on(local.fs.rename(&path("dir"), &path(to))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidOperation);
        assert!(error.to_string().ends_with("a directory can't move into itself"), "{error}");
    }
}
