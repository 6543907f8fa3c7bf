//! What things are called in the provider, and which mutations concern which objects.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::FsPath;

/// The two kinds of cached object.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, Deserialize, Serialize)]
pub(super) enum Kind {
    File,
    Dir,
}

/// A part of the tree that a mutation may change.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub(super) enum Scope<'a> {
    /// A path, and all that is under it.
    Subtree(&'a str),
    /// One directory's entries.
    Listing(&'a str),
}

impl<'a> Scope<'a> {
    /// The scopes whose change outdates an object, from the narrowest.
    pub fn of_object(kind: Kind, path: &'a FsPath) -> impl Iterator<Item = Self> {
        let listing = (kind == Kind::Dir).then(|| Self::Listing(path.as_str()));
        listing
            .into_iter()
            .chain([Self::Subtree(path.as_str())])
            .chain(path.ancestors().map(Self::Subtree))
    }

    /// Those of the listing that has `path` in it.
    pub fn of_parent(path: &'a FsPath) -> impl Iterator<Item = Self> {
        path.ancestors().take(1).map(Self::Listing).chain(path.ancestors().map(Self::Subtree))
    }
}

/// Makes the keys `ragfs:v1:{namespace}:{file|dir|subtree}:{hash}`.
#[derive(Clone)]
pub(super) struct Names {
    prefix: String,
    /// Two backends in one namespace have different objects. Their tokens may be the same, which is harmless.
    backend: [u8; 32],
}

impl Names {
    pub fn new(namespace: &str, backend: &str) -> Self {
        Self {
            prefix: format!("ragfs:v1:{namespace}:"),
            backend: blake3::hash(backend.as_bytes()).into(),
        }
    }

    pub fn object(&self, kind: Kind, path: &FsPath) -> Bytes {
        let hash = blake3::keyed_hash(&self.backend, path.as_str().as_bytes());
        self.key(if kind == Kind::File { "file:" } else { "dir:" }, hash)
    }

    pub fn token(&self, scope: Scope) -> Bytes {
        let hash = match scope {
            Scope::Subtree(path) => blake3::hash(path.as_bytes()),
            // No path has a `.` segment.
            Scope::Listing(path) => blake3::hash(format!("{path}/.").as_bytes()),
        };
        self.key("subtree:", hash)
    }

    fn key(&self, kind: &str, hash: blake3::Hash) -> Bytes {
        [self.prefix.as_str(), kind, &hash.to_hex()[..32]].concat().into()
    }
}
