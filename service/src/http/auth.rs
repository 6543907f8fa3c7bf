//! The bearer token, as every HTTP port checks it.

use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use crate::config::Token;

pub(super) const ADVICE: &str =
    "the token is missing or wrong; send it as Authorization: Bearer TOKEN";

/// Whether the request has the token, if there is one.
#[inline]
pub(super) fn admits(token: Option<&Token>, headers: &HeaderMap) -> bool {
    let given = || headers.get(AUTHORIZATION).and_then(bearer).unwrap_or_default();
    token.is_none_or(|token| token.is(given().as_bytes()))
}

fn bearer(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim_start())
}
