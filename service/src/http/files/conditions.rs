//! What a request's headers ask for, by RFC 9110.

use hyper::header::{
    CONTENT_RANGE, HeaderMap, IF_MATCH, IF_NONE_MATCH, IF_RANGE, IF_UNMODIFIED_SINCE, RANGE,
};
use ragfs_fs::{ByteRange, Metadata};

use super::failure::Failure;

/// For a change. To ignore one of these would lose what the client means to keep.
pub(super) fn refuse(headers: &HeaderMap) -> Result<(), Failure> {
    let unsupported = [CONTENT_RANGE, IF_MATCH, IF_NONE_MATCH, IF_UNMODIFIED_SINCE];
    match unsupported.iter().find(|&name| headers.contains_key(name)) {
        Some(name) => Err(Failure::bad_request(format_args!(
            "a change is always whole and unconditional, so takes no {name}"
        ))),
        None => Ok(()),
    }
}

pub(super) fn etag(metadata: &Metadata) -> Option<String> {
    metadata.validator.map(|validator| format!("\"{validator}\""))
}

/// The one range that is asked for. Several, or a malformed one, ask for the whole file.
pub(super) fn range(headers: &HeaderMap) -> Option<ByteRange> {
    let (unit, range) = headers.get(RANGE)?.to_str().ok()?.split_once('=')?;
    let range = match range.trim().split_once('-')? {
        ("", len) => ByteRange::Last(position(len)?),
        (first, "") => ByteRange::From { offset: position(first)?, len: None },
        (first, last) => {
            let offset = position(first)?;
            let len = position(last)?.checked_sub(offset)?.saturating_add(1);
            ByteRange::From { offset, len: Some(len) }
        }
    };
    unit.eq_ignore_ascii_case("bytes").then_some(range)
}

/// One that is too great for a `u64` is past the end of any file.
fn position(digits: &str) -> Option<u64> {
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(u64::MAX))
}

/// Whether `If-None-Match` names this version.
pub(super) fn is_known(headers: &HeaderMap, metadata: &Metadata) -> bool {
    let lists = headers.get_all(IF_NONE_MATCH).iter().filter_map(|list| list.to_str().ok());
    let mut tags = lists.flat_map(|list| list.split(',')).map(str::trim);
    tags.any(|tag| tag == "*" || etag(metadata).as_deref() == Some(tag.trim_start_matches("W/")))
}

/// Whether `If-Range` lets a range of this version through. A date never does: two versions can
/// share a second.
pub(super) fn allows_range(headers: &HeaderMap, metadata: &Metadata) -> bool {
    headers.get(IF_RANGE).is_none_or(|tag| etag(metadata).is_some_and(|etag| *tag == etag))
}
