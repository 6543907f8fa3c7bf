//! Paths, normalised once at the door.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Error, ErrorKind, Result};

/// An absolute path under the root, with one spelling: `a//b`, `a/./b` and `/a/b/` are all `/a/b`.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct FsPath(Arc<str>);

impl FsPath {
    /// The longest path, in bytes.
    pub const MAX_LEN: usize = 4096;
    /// The most segments. The cache's work on a path grows with their number times its length.
    pub const MAX_DEPTH: usize = 256;

    /// Normalises `text`. A `..` segment, a NUL, or too great a length or depth is an invalid path.
    pub fn new(text: &str) -> Result<Self> {
        Self::under("", text)
    }

    /// `/`
    pub fn root() -> Self {
        Self("/".into())
    }

    /// The path of `relative` under this one.
    pub fn join(&self, relative: &str) -> Result<Self> {
        Self::under(self.0.trim_end_matches('/'), relative)
    }

    /// `dir` is normal, but that the root is empty.
    fn under(dir: &str, relative: &str) -> Result<Self> {
        let invalid = |cause| {
            let shown = &relative[..relative.floor_char_boundary(200)];
            Error::new(ErrorKind::InvalidPath, format_args!("{shown:?}: invalid path: {cause}"))
        };
        let mut path = String::with_capacity((dir.len() + relative.len() + 1).min(Self::MAX_LEN));
        path.push_str(dir);
        for segment in relative.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
            if path.len() + 1 + segment.len() > Self::MAX_LEN {
                return Err(invalid("it is over 4096 bytes"));
            } else if segment == ".." {
                return Err(invalid("it has a `..` segment"));
            } else if segment.contains('\0') {
                return Err(invalid("it has a NUL"));
            }
            path.push('/');
            path.push_str(segment);
        }
        if path.len() > 2 * Self::MAX_DEPTH && path.matches('/').count() > Self::MAX_DEPTH {
            return Err(invalid("it is over 256 levels deep"));
        }
        Ok(if path.is_empty() { Self::root() } else { Self(path.into()) })
    }

    /// The path, which starts with `/`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path without its first `/`. That of the root is empty.
    pub fn relative(&self) -> &str {
        &self.0[1..]
    }

    /// Whether this is `/`.
    pub fn is_root(&self) -> bool {
        self.0.len() == 1
    }

    /// The last segment. That of the root is empty.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The directory that it is in. The root has none.
    pub fn parent(&self) -> Option<Self> {
        self.ancestors().next().map(|parent| Self(parent.into()))
    }

    /// The directories above it, from its parent to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        let slashes = self.0.rmatch_indices('/').filter(|_| !self.is_root());
        slashes.map(|(at, _)| &self.0[..at.max(1)])
    }

    /// Whether this is `dir` or under it, by whole segments.
    pub fn starts_with(&self, dir: &Self) -> bool {
        let rest = self.0.strip_prefix(dir.as_str());
        dir.is_root() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl FromStr for FsPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text)
    }
}

impl fmt::Display for FsPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> FsPath {
        text.parse().unwrap()
    }

    #[test]
    fn a_file_has_one_spelling() {
        for text in ["a/b", "a//b", "a/./b", "/a/b/", "//a/b/."] {
            assert_eq!(path(text).as_str(), "/a/b");
        }
        assert!(["", "/", ".", "/./"].into_iter().all(|text| path(text).is_root()));
        assert_eq!(path("...\\ ..x").name(), "...\\ ..x");
    }

    #[test]
    fn no_path_leaves_the_root() {
        for text in ["..", "/a/../b", "a/..", "a\0", &"a".repeat(4096), &"a/".repeat(257)] {
            assert_eq!(FsPath::new(text).unwrap_err().kind(), ErrorKind::InvalidPath);
        }
    }

    #[test]
    fn ancestors_and_prefixes_go_by_whole_segments() {
        assert_eq!(path("/a/b/c").ancestors().collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
        assert_eq!((path("/").parent(), path("/a").parent()), (None, Some(path("/"))));
        assert!(["/", "/a", "/a/b"].into_iter().all(|dir| path("/a/b").starts_with(&path(dir))));
        assert!(!path("/ab").starts_with(&path("/a")));
    }
}
