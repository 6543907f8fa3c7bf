//! What every backend must do: each operation's result, and the kind of each refusal.

use std::fmt::Debug;
use std::pin::Pin;

use futures_lite::{StreamExt, stream};
use ragfs_fs::ErrorKind::{
    AlreadyExists, DirectoryNotEmpty, InvalidOperation, IsADirectory, NotADirectory, NotFound,
};
use ragfs_fs::{Body, ByteRange, Bytes, Error, ErrorKind, FileSystem, FsPath, Result, WriteMode};

/// Checks an empty backend, and leaves it empty.
///
/// # Panics
///
/// At the first wrong answer.
pub async fn check_backend(fs: &dyn FileSystem) {
    let checks: [Pin<Box<dyn Future<Output = ()> + Send>>; _] = [
        Box::pin(reads(fs)),
        Box::pin(writes(fs)),
        Box::pin(streams(fs)),
        Box::pin(validators(fs)),
        Box::pin(directories(fs)),
        Box::pin(removals(fs)),
        Box::pin(renames(fs)),
        Box::pin(refused_renames(fs)),
        Box::pin(refusals(fs)),
        Box::pin(names(fs)),
    ];
    assert_eq!(snapshot(fs).await, "");
    for check in checks {
        check.await;
        for entry in fs.list(&FsPath::root()).await.unwrap().entries {
            fs.remove_all(&path(&entry.name)).await.unwrap();
        }
        assert_eq!(snapshot(fs).await, "");
    }
}

fn path(text: &str) -> FsPath {
    FsPath::new(text).unwrap()
}

#[track_caller]
fn refused<T>(outcome: Result<T>, kind: ErrorKind, case: impl Debug) {
    let Err(error) = outcome else { panic!("{case:?} succeeds, instead of {kind:?}") };
    assert_eq!(error.kind(), kind, "{case:?}: {error}");
}

/// Makes what `layout` names, as in `d/ d/file=content`.
async fn build(fs: &dyn FileSystem, layout: &str) {
    for item in layout.split(' ') {
        match item.split_once('=') {
            Some((name, content)) => fs.write(&path(name), content.to_owned().into()).await,
            None => fs.mkdir(&path(item)).await,
        }
        .unwrap();
    }
}

/// All there is, sorted, in the form that `build` takes. Listings must agree with `stat` and `read`.
async fn snapshot(fs: &dyn FileSystem) -> String {
    let (mut items, mut dirs) = (Vec::new(), vec![FsPath::root()]);
    while let Some(dir) = dirs.pop() {
        for entry in fs.list(&dir).await.unwrap().entries {
            let (path, listed) = (dir.join(&entry.name).unwrap(), entry.metadata);
            let stat = fs.stat(&path).await.unwrap();
            assert_eq!((listed.size, listed.mode), (stat.size, stat.mode), "{path}");
            assert_eq!((listed.is_dir, entry.is_link), (stat.is_dir, false), "{path}");
            if stat.is_dir {
                assert_eq!(stat.size, 0, "{path}");
                items.push(format!("{}/", path.relative()));
                dirs.push(path);
            } else {
                let content = fs.read(&path).await.unwrap();
                assert_eq!(stat.size, content.len() as u64, "{path}");
                assert_eq!(listed.modified, stat.modified, "{path}");
                items.push(format!("{}={}", path.relative(), String::from_utf8_lossy(&content)));
            }
        }
    }
    items.sort();
    items.join(" ")
}

async fn reads(fs: &dyn FileSystem) {
    build(fs, "digits=0123456789 empty=").await;
    let (digits, empty) = (path("digits"), path("empty"));
    let from = |offset, len| ByteRange::From { offset, len };
    for (range, expected) in [
        (ByteRange::ALL, "0123456789"),
        (from(2, Some(3)), "234"),
        (from(2, Some(0)), ""),
        (from(7, None), "789"),
        (from(7, Some(100)), "789"),
        (from(7, Some(u64::MAX)), "789"),
        (from(10, None), ""),
        (from(u64::MAX, Some(1)), ""),
        (ByteRange::Last(0), ""),
        (ByteRange::Last(4), "6789"),
        (ByteRange::Last(100), "0123456789"),
    ] {
        for (file, size, expected) in [(&digits, 10, expected), (&empty, 0, "")] {
            let open = fs.open(file, range).await.unwrap();
            assert_eq!((open.metadata.size, open.metadata.is_dir), (size, false), "{range:?}");
            assert_eq!(open.body.collect().await.unwrap(), expected, "{file} {range:?}");
        }
    }
    assert_eq!(fs.read_range(&digits, 8, 0).await.unwrap(), "89");
    let age = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed()
        - fs.stat(&digits).await.unwrap().modified;
    assert!(age.abs() < 3600, "a new file is {age} s old");

    let mut files = fs.open_many(&[digits, path("missing"), empty]).await.into_iter();
    assert_eq!(files.next().unwrap().unwrap().body.collect().await.unwrap(), "0123456789");
    refused(files.next().unwrap(), NotFound, "open_many");
    assert_eq!(files.next().unwrap().unwrap().body.collect().await.unwrap(), "");
}

async fn writes(fs: &dyn FileSystem) {
    let file = path("file");
    for (mode, piece, expected) in [
        (WriteMode::Replace, "a long text", "a long text"),
        (WriteMode::Replace, "abc", "abc"),
        (WriteMode::Append, "de", "abcde"),
        (WriteMode::Append, "", "abcde"),
        (WriteMode::At(1), "X", "aXcde"),
        (WriteMode::At(4), "YZ", "aXcdYZ"),
        (WriteMode::At(8), "!", "aXcdYZ\0\0!"),
    ] {
        fs.write_with(&file, piece.into(), mode).await.unwrap();
        assert_eq!(fs.read(&file).await.unwrap(), expected, "{mode:?}");
    }
    for (len, expected) in [(2, "aX"), (4, "aX\0\0"), (0, "")] {
        fs.truncate(&file, len).await.unwrap();
        assert_eq!(fs.read(&file).await.unwrap(), expected);
    }
    fs.write_with(&path("appended"), "a".into(), WriteMode::Append).await.unwrap();
    fs.write_with(&path("at"), "b".into(), WriteMode::At(1)).await.unwrap();
    fs.create(&path("created")).await.unwrap();
    // A backend with no permission bits refuses.
    let outcome = fs.chmod(&path("appended"), 0o640).await.map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(()) | Err(InvalidOperation)), "chmod: {outcome:?}");
    assert_eq!(snapshot(fs).await, "appended=a at=\0b created= file=");
}

async fn streams(fs: &dyn FileSystem) {
    let body = |pieces: Vec<Result<Bytes>>| Body::Stream(stream::iter(pieces).boxed());
    let (file, mut content) = (path("file"), vec![0; (3 << 20) + 17]);
    fastrand::Rng::with_seed(1).fill(&mut content);
    let pieces = content.chunks(100_003).map(|piece| Ok(Bytes::copy_from_slice(piece)));
    fs.write_with(&file, body(pieces.collect()), WriteMode::Replace).await.unwrap();
    assert!(fs.read(&file).await.unwrap() == content);
    assert!(fs.read_range(&file, 5, 2 << 20).await.unwrap() == content[5..][..2 << 20]);

    for (mode, pieces) in [
        (WriteMode::Replace, &[][..]),
        (WriteMode::Append, &["ab", "", "cd"]),
        (WriteMode::At(1), &["X", "Y"]),
    ] {
        let pieces = pieces.iter().map(|&piece| Ok(Bytes::from(piece)));
        fs.write_with(&file, body(pieces.collect()), mode).await.unwrap();
    }
    for target in [file, path("new")] {
        let pieces = vec![Ok("half".into()), Err(Error::new(ErrorKind::TooLarge, "cut off"))];
        let outcome = fs.write_with(&target, body(pieces), WriteMode::Replace).await;
        refused(outcome, ErrorKind::TooLarge, "a body that fails");
    }
    assert_eq!(snapshot(fs).await, "file=aXYd");
}

async fn validators(fs: &dyn FileSystem) {
    let (file, mut seen) = (path("file"), Vec::new());
    for (version, mode) in (0..6).zip([WriteMode::Replace, WriteMode::At(0)].into_iter().cycle()) {
        fs.write_with(&file, vec![version].into(), mode).await.unwrap();
        let now = [
            fs.stat(&file).await.unwrap().validator,
            fs.open(&file, ByteRange::ALL).await.unwrap().metadata.validator,
            fs.list(&FsPath::root()).await.unwrap().entries[0].metadata.validator,
        ];
        let now: Vec<_> = now.into_iter().flatten().collect();
        assert!(now.iter().all(|validator| *validator == now[0]), "one version has {now:?}");
        assert!(!now.iter().any(|validator| seen.contains(validator)), "two versions have {now:?}");
        seen.extend(now);
    }
}

async fn directories(fs: &dyn FileSystem) {
    assert!(fs.stat(&FsPath::root()).await.unwrap().is_dir);
    for _ in 0..2 {
        fs.mkdir_all(&path("a/b/c")).await.unwrap();
    }
    build(fs, "a/.dot=1 ab=2").await;
    assert_eq!(snapshot(fs).await, "a/ a/.dot=1 a/b/ a/b/c/ ab=2");
    refused(fs.mkdir_all(&path("ab/c")).await, NotADirectory, "mkdir_all");
    for (name, exists) in [("/", true), ("a/b", true), ("ab", true), ("b", false), ("ab/c", false)]
    {
        assert_eq!(fs.exists(&path(name)).await.unwrap(), exists, "{name}");
    }
    let listings = fs.list_many(&["a", "missing", "a/b/c"].map(path)).await.into_iter();
    let sizes = listings.map(|listing| listing.map(|l| l.entries.len()).map_err(|e| e.kind()));
    assert_eq!(sizes.collect::<Vec<_>>(), [Ok(2), Err(NotFound), Ok(0)]);
}

async fn removals(fs: &dyn FileSystem) {
    build(fs, "a/ a/b/ a/b/f=1 a/empty/ a.txt=2 ab/ ab/f=3 empty/ f=4").await;
    refused(fs.remove(&path("a")).await, DirectoryNotEmpty, "remove");
    refused(fs.remove_all(&FsPath::root()).await, InvalidOperation, "remove_all of the root");
    refused(fs.remove(&FsPath::root()).await, InvalidOperation, "remove of the root");
    fs.remove_all(&path("a")).await.unwrap();
    assert_eq!(snapshot(fs).await, "a.txt=2 ab/ ab/f=3 empty/ f=4");
    fs.remove_all(&path("f")).await.unwrap();
    fs.remove(&path("empty")).await.unwrap();
    fs.remove(&path("ab/f")).await.unwrap();
    assert_eq!(snapshot(fs).await, "a.txt=2 ab/");
}

async fn renames(fs: &dyn FileSystem) {
    build(fs, "d/ d/e/ d/f=1 dd=2 empty/ g=3").await;
    for (from, to, expected) in [
        ("g", "g", "d/ d/e/ d/f=1 dd=2 empty/ g=3"),
        ("d", "d", "d/ d/e/ d/f=1 dd=2 empty/ g=3"),
        ("g", "d/h", "d/ d/e/ d/f=1 d/h=3 dd=2 empty/"),
        ("d/h", "d/f", "d/ d/e/ d/f=3 dd=2 empty/"),
        ("d", "d2", "d2/ d2/e/ d2/f=3 dd=2 empty/"),
        ("d2", "empty", "dd=2 empty/ empty/e/ empty/f=3"),
        ("empty/e", "e", "dd=2 e/ empty/ empty/f=3"),
    ] {
        fs.rename(&path(from), &path(to)).await.unwrap();
        assert_eq!(snapshot(fs).await, expected, "{from} to {to}");
    }
}

async fn refused_renames(fs: &dyn FileSystem) {
    let layout = "d/ d/f=1 empty/ f=2 full/ full/f=3";
    build(fs, layout).await;
    for (from, to, kind) in [
        ("missing", "new", NotFound),
        ("missing", "missing", NotFound),
        ("f", "missing/f", NotFound),
        ("f", "d/f/f", NotADirectory),
        ("f", "empty", IsADirectory),
        ("d", "f", NotADirectory),
        ("d", "full", DirectoryNotEmpty),
        ("d", "d/inside", InvalidOperation),
        ("/", "new", InvalidOperation),
        ("d", "/", InvalidOperation),
    ] {
        refused(fs.rename(&path(from), &path(to)).await, kind, (from, to));
    }
    assert_eq!(snapshot(fs).await, layout);
}

async fn refusals(fs: &dyn FileSystem) {
    build(fs, "d/ f=1").await;
    for (name, kind) in [("x", NotFound), ("x/y", NotFound), ("f/y", NotADirectory)] {
        let path = path(name);
        refused(fs.stat(&path).await, kind, name);
        refused(fs.list(&path).await, kind, name);
        refused(fs.read(&path).await, kind, name);
        refused(fs.truncate(&path, 0).await, kind, name);
        refused(fs.chmod(&path, 0o600).await, kind, name);
        refused(fs.remove(&path).await, kind, name);
        refused(fs.remove_all(&path).await, kind, name);
    }
    for (name, writing, making) in [
        ("x/y", NotFound, NotFound),
        ("f/y", NotADirectory, NotADirectory),
        ("d", IsADirectory, AlreadyExists),
        ("/", IsADirectory, AlreadyExists),
    ] {
        for mode in [WriteMode::Replace, WriteMode::Append, WriteMode::At(0)] {
            refused(fs.write_with(&path(name), "x".into(), mode).await, writing, (name, mode));
        }
        refused(fs.truncate(&path(name), 0).await, writing, name);
        refused(fs.read(&path(name)).await, writing, name);
        refused(fs.create(&path(name)).await, making, name);
        refused(fs.mkdir(&path(name)).await, making, name);
    }
    refused(fs.create(&path("f")).await, AlreadyExists, "create");
    refused(fs.mkdir(&path("f")).await, AlreadyExists, "mkdir");
    refused(fs.list(&path("f")).await, NotADirectory, "list");
    assert_eq!(snapshot(fs).await, "d/ f=1");
}

async fn names(fs: &dyn FileSystem) {
    let mut names = ["a b", "A B", "文档", "?#%+@", "%41", "!3F", "a\\b", "*[{<&\"'", "...", "-"];
    for name in names {
        fs.mkdir(&path(name)).await.unwrap();
        fs.write(&path(name).join(name).unwrap(), name.into()).await.unwrap();
    }
    names.sort_by_key(|name| format!("{name}/"));
    let expected = names.map(|name| format!("{name}/ {name}/{name}={name}"));
    assert_eq!(snapshot(fs).await, expected.join(" "));
}
