//! What a provider hands back: an envelope, the listing in one, and the frame around one.

#[allow(dead_code, reason = "its crate uses the rest")]
#[path = "../../../fs/src/cached/envelope.rs"]
mod envelope;
#[allow(dead_code, reason = "its crate uses the rest")]
#[path = "../../../providers/src/native/frame.rs"]
mod frame;
#[allow(dead_code, reason = "its crate uses the rest")]
#[path = "../../../fs/src/cached/names.rs"]
mod names;

use bytes::Bytes;
use crc_fast::{CrcAlgorithm, checksum};
use ragfs_fs::{DirEntry, FsPath, Listing, Metadata, Validator};

use self::envelope::Envelope;
use self::frame::Name;
use self::names::{Kind, Names};
use crate::input::Input;
use crate::within_memory;

/// What is sealed opens as it was. What is edited doesn't, unless its checksum is put right.
pub fn envelopes(input: &[u8]) {
    let input = &mut Input::new(input);
    let Ok(path) = FsPath::new(&String::from_utf8_lossy(input.bytes())) else { return };
    let kind = if input.any() { Kind::Dir } else { Kind::File };
    let key = Names::new("namespace", "backend").object(kind, &path);
    let listing = (kind == Kind::Dir).then(|| listing(input));
    let (metadata, content) = match &listing {
        Some(listing) => Envelope::parts_of(listing),
        None => (metadata(input), Bytes::copy_from_slice(input.bytes())),
    };
    let (sealed, bytes) = Envelope::seal(&key, kind, &path, metadata, content);
    let opened = Envelope::unseal(kind, &path, bytes.clone()).expect("it was just sealed");
    assert_eq!(parts(&opened), parts(&sealed));
    assert!(listing.is_none_or(|listing| opened.to_listing() == Ok(listing)));
    check_frame(input, &key, &bytes);

    let mut edited = bytes.to_vec();
    input.edit(&mut edited);
    assert_eq!(Envelope::is_intact(&key, &edited), edited == bytes);
    if let Some((checked, stored)) = edited.split_last_chunk_mut() {
        *stored = checksum(CrcAlgorithm::Crc64Nvme, &[&key[..], checked].concat()).to_le_bytes();
        assert!(Envelope::is_intact(&key, &edited) && !Envelope::is_intact(&key[1..], &edited));
    }
    check_forgery(kind, &path, edited.into());
}

fn check_forgery(kind: Kind, path: &FsPath, bytes: Bytes) {
    let Some(opened) = Envelope::unseal(kind, path, bytes.clone()) else { return };
    let header = bytes[..bytes.len() - 8].strip_suffix(&opened.content[..]).expect("it is last");
    assert!(header.windows(path.as_str().len()).any(|part| part == path.as_str().as_bytes()));
    let other_kind = if kind == Kind::Dir { Kind::File } else { Kind::Dir };
    assert!(Envelope::unseal(other_kind, path, bytes.clone()).is_none());
    assert!(
        path.parent().is_none_or(|other| Envelope::unseal(kind, &other, bytes.clone()).is_none())
    );
    // A count of entries must reserve no more than the bytes could hold.
    let limit = 1024 + size_of::<DirEntry>() * bytes.len();
    if let Ok(listing) = within_memory(limit, || opened.to_listing()) {
        let again = Envelope { content: Envelope::parts_of(&listing).1, ..opened };
        assert_eq!(again.to_listing(), Ok(listing));
    }
}

fn check_frame(input: &mut Input, key: &[u8], value: &Bytes) {
    let (name, stamp) = (Name::of(key), input.any::<u8>().into());
    let sealed = frame::seal(&name, value, stamp);
    assert_eq!(frame::open(&Name::of(&key[1..]), sealed.clone().into()), None);
    let mut edited = sealed.clone();
    input.edit(&mut edited);
    let expected = (edited == sealed).then(|| (value.clone(), stamp));
    assert_eq!(frame::open(&name, edited.clone().into()), expected);
    if let Some((summed, sum)) = edited.split_last_chunk_mut() {
        *sum = ragfs_host::crc32c(&[summed]).to_le_bytes();
    }
    if let Some((value, stamp)) = frame::open(&name, edited.clone().into()) {
        assert_eq!(frame::seal(&name, &value, stamp), edited);
    }
}

fn parts(envelope: &Envelope) -> (Metadata, &Bytes, u64) {
    (envelope.metadata, &envelope.content, envelope.version)
}

fn metadata(input: &mut Input) -> Metadata {
    Metadata {
        size: input.vary(0),
        mode: input.vary(0o644) as u32,
        modified: input.vary(0) as i64,
        is_dir: input.any(),
        validator: input.any::<bool>().then(|| Validator::new(&[input.any()])),
    }
}

fn listing(input: &mut Input) -> Listing {
    let entries = (0..input.below(4)).map(|_| DirEntry {
        name: String::from_utf8_lossy(input.bytes()).into(),
        metadata: metadata(input),
        is_link: input.any(),
    });
    Listing { entries: entries.collect(), validator: metadata(input).validator }
}
