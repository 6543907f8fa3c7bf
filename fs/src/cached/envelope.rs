//! An object as the provider holds it: a postcard header, the content, and a checksum.

use bytes::Bytes;
use crc_fast::{CrcAlgorithm, Digest};
use xxhash_rust::xxh3::xxh3_64;

use super::names::Kind;
use crate::{Error, ErrorKind, FsPath, Listing, Metadata, Result};

/// Room for any header but its path, and for the checksum.
const OVERHEAD: usize = 64;

/// One version of a file or a listing.
#[derive(Clone)]
pub(super) struct Envelope {
    /// For a listing, only its validator counts.
    pub metadata: Metadata,
    pub content: Bytes,
    /// Tells it from every other version of this object.
    pub version: u64,
}

impl Envelope {
    /// Returns the envelope, and its bytes for the provider.
    pub fn seal(
        key: &[u8],
        kind: Kind,
        path: &FsPath,
        metadata: Metadata,
        content: Bytes,
    ) -> (Self, Bytes) {
        let bytes = Vec::with_capacity(OVERHEAD + path.as_str().len() + content.len());
        let mut bytes =
            postcard::to_extend(&(kind, path.as_str(), metadata), bytes).expect("a `Vec` has room");
        bytes.extend_from_slice(&content);
        let checksum = checksum(key, &bytes);
        bytes.extend_from_slice(&checksum.to_le_bytes());
        (Self::new(kind, metadata, content, checksum), bytes.into())
    }

    /// Whether `bytes` are as they were sealed, for this key.
    pub fn is_intact(key: &[u8], bytes: &[u8]) -> bool {
        bytes
            .split_last_chunk()
            .is_some_and(|(checked, stored)| checksum(key, checked).to_le_bytes() == *stored)
    }

    /// Opens intact bytes, if they are an envelope of this very object.
    pub fn unseal(kind: Kind, path: &FsPath, mut bytes: Bytes) -> Option<Self> {
        let (checked, stored) = bytes.split_last_chunk()?;
        let checksum = u64::from_le_bytes(*stored);
        let ((its_kind, its_path, metadata), content) =
            postcard::take_from_bytes::<(Kind, &str, _)>(checked).ok()?;
        if (its_kind, its_path) != (kind, path.as_str()) {
            return None;
        }
        let (start, end) = (checked.len() - content.len(), checked.len());
        bytes::Buf::advance(&mut bytes, start);
        bytes.truncate(end - start);
        Some(Self::new(kind, metadata, bytes, checksum))
    }

    fn new(kind: Kind, metadata: Metadata, content: Bytes, checksum: u64) -> Self {
        let by_metadata = version_of_file(&metadata).filter(|_| kind == Kind::File);
        Self { metadata, content, version: by_metadata.unwrap_or(checksum) }
    }

    /// The metadata and content that stand for a listing.
    pub fn parts_of(listing: &Listing) -> (Metadata, Bytes) {
        let metadata =
            Metadata { size: 0, mode: 0, modified: 0, is_dir: true, validator: listing.validator };
        (metadata, postcard::to_allocvec(&listing.entries).expect("a `Vec` has room").into())
    }

    pub fn to_listing(&self) -> Result<Listing> {
        let entries = postcard::from_bytes(&self.content)
            .map_err(|error| Error::new(ErrorKind::Backend, error))?;
        Ok(Listing { entries, validator: self.metadata.validator })
    }
}

/// A file's version, where `stat` or a listing is enough to tell it.
pub(super) fn version_of_file(metadata: &Metadata) -> Option<u64> {
    metadata.validator?;
    Some(xxh3_64(postcard::to_slice(metadata, &mut [0; OVERHEAD]).ok()?))
}

/// Covers the key, so that no other backend's or namespace's envelope passes.
fn checksum(key: &[u8], bytes: &[u8]) -> u64 {
    let mut digest = Digest::new(CrcAlgorithm::Crc64Nvme);
    digest.update(key);
    digest.update(bytes);
    digest.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Validator;

    #[test]
    fn only_the_whole_envelope_of_this_object_opens() {
        let (path, other) = (FsPath::new("/a").unwrap(), FsPath::new("/b").unwrap());
        let validator = Some(Validator::new(b"etag"));
        let metadata = Metadata {
            size: u64::MAX,
            mode: u32::MAX,
            modified: i64::MIN,
            is_dir: false,
            validator,
        };
        let (sealed, bytes) = Envelope::seal(b"key", Kind::File, &path, metadata, "content".into());
        assert!(bytes.len() <= OVERHEAD + "/a".len() + "content".len());

        let open = |key: &[u8], kind, path, bytes: Bytes| {
            Envelope::is_intact(key, &bytes).then(|| Envelope::unseal(kind, path, bytes)).flatten()
        };
        let opened = open(b"key", Kind::File, &path, bytes.clone()).unwrap();
        assert_eq!((opened.metadata, &opened.content[..]), (metadata, &b"content"[..]));
        assert_eq!([Some(opened.version), Some(sealed.version)], [version_of_file(&metadata); 2]);
        for (key, kind, path) in
            [(b"KEY", Kind::File, &path), (b"key", Kind::Dir, &path), (b"key", Kind::File, &other)]
        {
            assert!(open(key, kind, path, bytes.clone()).is_none());
        }
        for at in 0..bytes.len() {
            let mut flipped = bytes.to_vec();
            flipped[at] ^= 1;
            assert!(open(b"key", Kind::File, &path, flipped.into()).is_none());
            assert!(open(b"key", Kind::File, &path, bytes.slice(..at)).is_none());
        }
    }
}
