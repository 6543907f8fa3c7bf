//! What clients ask, and what the backend itself would answer.

use ragfs_fs::{Bytes, ErrorKind, FileSystem, FsPath, Listing, Metadata};

use crate::remote::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    Read(&'static str),
    List(&'static str),
    Stat(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Write(&'static str, &'static str),
    Mkdir(&'static str),
    Remove(&'static str),
    RemoveAll(&'static str),
    Rename(&'static str, &'static str),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Content(Bytes),
    Listing(Listing),
    Metadata(Metadata),
    Error(ErrorKind),
}

impl Query {
    pub async fn ask(self, fs: &dyn FileSystem) -> Answer {
        let answer = match self {
            Self::Read(file) => fs.read(&path(file)).await.map(Answer::Content),
            Self::List(dir) => fs.list(&path(dir)).await.map(Answer::Listing),
            Self::Stat(any) => fs.stat(&path(any)).await.map(Answer::Metadata),
        };
        answer.unwrap_or_else(|error| Answer::Error(error.kind()))
    }

    pub fn answer_in(self, tree: &Tree) -> Answer {
        let answer = match self {
            Self::Read(file) => tree.read(&path(file)).map(Answer::Content),
            Self::List(dir) => tree.list(&path(dir)).map(Answer::Listing),
            Self::Stat(any) => tree.stat(&path(any)).map(Answer::Metadata),
        };
        answer.unwrap_or_else(|error| Answer::Error(error.kind()))
    }
}

impl Change {
    pub async fn make(self, fs: &dyn FileSystem) {
        let outcome = match self {
            Self::Write(file, content) => fs.write(&path(file), content.into()).await,
            Self::Mkdir(dir) => fs.mkdir(&path(dir)).await,
            Self::Remove(any) => fs.remove(&path(any)).await,
            Self::RemoveAll(any) => fs.remove_all(&path(any)).await,
            Self::Rename(from, to) => fs.rename(&path(from), &path(to)).await,
        };
        outcome.unwrap();
    }
}

pub fn path(text: &str) -> FsPath {
    text.parse().unwrap()
}
