//! Text that names something: a path, its key in S3, and the key in a URL.

#[allow(dead_code, reason = "its crate uses the rest")]
#[path = "../../../fs/src/backend/s3/keys.rs"]
mod keys;
#[allow(dead_code, reason = "its crate uses the rest")]
#[path = "../../../service/src/http/target.rs"]
mod target;

/// What `target` expects beside it.
mod reply {
    #[derive(Debug, PartialEq)]
    pub struct Refusal;

    impl Refusal {
        pub fn bad_request(_: impl std::fmt::Display) -> Self {
            Self
        }
    }
}

use std::path::{Component, Path, PathBuf};

use hyper::Uri;
use ragfs_fs::backend::S3Config;
use ragfs_fs::{ErrorKind, FsPath};
use url::Url;

use self::keys::Keys;
use crate::input::Input;
use crate::within_memory;

/// A path is what the standard library makes of it, and no two names share a key.
pub fn paths(input: &[u8]) {
    let mut input = Input::new(input);
    let chosen = input.pick(&["?#%+@", "", "!", "!?\\", ". "]).unwrap_or_default();
    // So that a short input can be about the longest and deepest path.
    let padding = if input.any() { "/padding-of-16-b".repeat(254) } else { String::new() };
    let text = String::from_utf8_lossy(input.rest());
    check_url(&text);
    let (dir, relative) = text.split_once('\n').unwrap_or(("", &text));
    let Some(dir) = check_join(&FsPath::root(), &(padding + dir)) else { return };
    let Some(path) = check_join(&dir, relative) else { return };

    let standard = Path::new(path.as_str());
    assert!(path.starts_with(&dir) && FsPath::new(path.as_str()).as_ref() == Ok(&path));
    assert_eq!(path.name(), standard.file_name().unwrap_or_default());
    assert!(path.ancestors().take(8).map(Path::new).eq(standard.ancestors().skip(1).take(8)));
    if let Ok(other) = FsPath::new(relative) {
        assert_eq!(other.starts_with(&dir), Path::new(other.as_str()).starts_with(dir.as_str()));
        check_s3_key(&other, relative, chosen);
    }
}

fn check_join(dir: &FsPath, relative: &str) -> Option<FsPath> {
    let whole = format!("{dir}/{relative}");
    let expected: PathBuf = Path::new(&whole).components().collect();
    let is_valid = expected.as_os_str().len() <= FsPath::MAX_LEN
        && expected.components().count() <= 1 + FsPath::MAX_DEPTH
        && expected.components().all(|part| part != Component::ParentDir)
        && !whole.contains('\0');
    match within_memory(3 * FsPath::MAX_LEN, || dir.join(relative)) {
        Ok(path) => {
            assert!(is_valid && path.as_str() == expected.as_os_str(), "{whole:?} is {path:?}");
            Some(path)
        }
        Err(error) => {
            assert!(!is_valid && error.kind() == ErrorKind::InvalidPath, "{whole:?}: {error}");
            None
        }
    }
}

/// `foreign` is a key that another tool wrote.
fn check_s3_key(path: &FsPath, foreign: &str, chosen: &str) {
    let keys = Keys::new(&S3Config { normalize_encoding_chars: chosen.into(), ..<_>::default() });
    if !path.is_root() {
        let key = keys.file(path);
        let names: Option<Vec<_>> = key.split('/').map(|segment| keys.name(segment)).collect();
        assert_eq!(names.map(|names| names.join("/")).as_deref(), Some(path.relative()));
    }
    if let Some(name) = keys.name(foreign) {
        let path = FsPath::new(&name).expect("a listed name is a path");
        assert_eq!((path.name(), keys.file(&path).as_str()), (name.as_str(), foreign));
    }
}

/// A client that follows a redirect asks for the same key, and time to live.
fn check_url(text: &str) {
    let Ok(uri) = format!("/{text}").parse::<Uri>() else { return };
    let Ok(key) = target::key(&uri) else { return };
    let location = format!("http://node.test{}", target::of_redirect(&uri, &key));
    let url = Url::parse(&location).expect("a location is a URL");
    let followed: Uri = url.as_str().parse().expect("a client can send it");
    assert_eq!(target::key(&followed), Ok(key), "{uri} leads to {followed}");
    assert_eq!(target::ttl(&followed), target::ttl(&uri));
}
