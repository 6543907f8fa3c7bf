//! `stat`, `list` and `open`. They run inline, as a hop to a pool costs more than they do.

use std::io;
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use cap_std::fs::{File, Metadata as Status, MetadataExt};
use futures_util::{StreamExt, stream};
use ragfs_host::unblock;
use rustix::buffer::spare_capacity;
use rustix::io::{pread, retry_on_intr};

use super::failure::{At, kind_of, require_file};
use super::root::{Purpose, Root, without_waiting};
use super::versions::Time;
use super::write::is_temporary;
use crate::search::Order;
use crate::{
    Body, ByteRange, ByteStream, CacheStatus, DirEntry, ErrorKind, FsPath, Listing, Metadata,
    OpenFile, Validator,
};

/// The longest range that is read inline.
const MAX_WHOLE: u64 = 1 << 20;
const PIECE: u64 = 256 << 10;

pub(super) fn stat(root: &Root, path: &FsPath) -> io::Result<Metadata> {
    let now = Time::now();
    let status = match root.open_directly(path, Purpose::Status) {
        Some(file) => Status::from_file(&file?)?,
        None => root.beneath(path.relative(), |dir, path| dir.metadata(path))?,
    };
    if !status.is_dir() {
        require_file(&status)?;
    }
    Ok(describe(&status, root.versions.validator(&status, now)))
}

/// Looks each run of siblings' directory up once, which leaves one system call a file.
pub(super) fn stat_many(root: &Root, paths: &[FsPath]) -> Vec<crate::Result<Metadata>> {
    let now = Time::now();
    let mut found = Vec::with_capacity(paths.len());
    for siblings in paths.chunk_by(|a, b| a.ancestors().next() == b.ancestors().next()) {
        let open = |dir: FsPath| root.beneath(dir.relative(), |root, dir| root.open_dir(dir)).ok();
        let dir = siblings[0].parent().and_then(open);
        found.extend(siblings.iter().map(|path| {
            let status = dir.as_ref().and_then(|dir| dir.symlink_metadata(path.name()).ok());
            match status.filter(Status::is_file) {
                Some(status) => Ok(describe(&status, root.versions.validator(&status, now))),
                None => stat(root, path).at(path),
            }
        }));
    }
    found
}

pub(super) fn list(root: &Root, path: &FsPath) -> io::Result<Listing> {
    let now = Time::now();
    let dir = root.beneath(path.relative(), |dir, path| dir.open_dir(path))?;
    let validator = root.versions.validator(&dir.dir_metadata()?, now);
    let mut listing = Listing { entries: Vec::new(), validator };
    for entry in dir.entries()? {
        let entry = entry?;
        let name = entry.file_name().into_string();
        let Some(name) = name.ok().filter(|name| !is_temporary(name)) else { continue };
        let mut status = match entry.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            status => status?,
        };
        let is_link = status.is_symlink();
        if is_link {
            // Its target can change, come or go while this directory stays as it is.
            listing.validator = None;
            let link = Path::new(path.relative()).join(&name);
            status = match root.beneath(link, |dir, path| dir.metadata(path)) {
                Err(error) if kind_of(&error) != ErrorKind::Backend => continue,
                target => target?,
            };
        }
        if status.is_file() || status.is_dir() {
            if listing.entries.len() == Listing::MAX_ENTRIES {
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, Listing::TOO_MANY));
            }
            listing.entries.push(DirEntry { name, metadata: describe(&status, None), is_link });
        }
    }
    // Then a cache keeps it in the usual order, and each hit's sort is one pass.
    Order::LS.sort(&mut listing.entries);
    Ok(listing)
}

pub(super) fn open(root: &Root, path: &FsPath, range: ByteRange) -> io::Result<OpenFile> {
    let now = Time::now();
    let file = match root.open_directly(path, Purpose::Reading) {
        Some(file) => File::from_std(file?),
        None => root.beneath(path.relative(), |dir, path| {
            dir.open_with(path, without_waiting().read(true))
        })?,
    };
    let status = file.metadata()?;
    require_file(&status)?;
    let metadata = describe(&status, root.versions.validator(&status, now));
    let range = range.within(metadata.size);
    let body = if range.end - range.start <= MAX_WHOLE {
        Body::Whole(read_exactly(&file, range)?)
    } else {
        Body::Stream(pieces(file, range, path.clone()))
    };
    Ok(OpenFile { metadata, body, cache: CacheStatus::Off })
}

fn describe(status: &Status, validator: Option<Validator>) -> Metadata {
    let is_dir = status.is_dir();
    let size = if is_dir { 0 } else { status.len() };
    Metadata { size, mode: status.mode() & 0o7777, modified: status.mtime(), is_dir, validator }
}

fn pieces(file: File, range: Range<u64>, path: FsPath) -> ByteStream {
    let next = |(file, rest, path): (File, Range<u64>, FsPath)| async move {
        if rest.is_empty() {
            return Ok(None);
        }
        unblock(move || {
            let end = rest.end.min(rest.start + PIECE);
            let piece = read_exactly(&file, rest.start..end).at(&path)?;
            Ok(Some((piece, (file, end..rest.end, path))))
        })
        .await
    };
    stream::try_unfold((file, range, path), next).boxed()
}

fn read_exactly(file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let len = (range.end - range.start) as usize;
    let mut bytes = Vec::with_capacity(len);
    while bytes.len() < len {
        let offset = range.start + bytes.len() as u64;
        if retry_on_intr(|| pread(file, spare_capacity(&mut bytes), offset))? == 0 {
            return Err(io::Error::other("the file shrank while it was read"));
        }
    }
    bytes.truncate(len);
    Ok(bytes.into())
}
