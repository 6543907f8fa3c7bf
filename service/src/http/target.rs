//! What a request's URL names: a key, a time to live, or other parameters.

use std::borrow::Cow;
use std::time::Duration;

use hyper::Uri;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::reply::Refusal;

/// The route whose key is in the query. On every other, the path is the key.
const QUERY_ROUTE: &str = "/v1/cache";

pub(super) fn key(uri: &Uri) -> Result<Cow<'_, str>, Refusal> {
    if uri.path() == QUERY_ROUTE {
        let missing = || Refusal::bad_request("the query has no key: use /v1/cache?key=KEY");
        return parameter(uri, "key")?.ok_or_else(missing);
    }
    let path =
        uri.path().strip_prefix('/').ok_or_else(|| Refusal::bad_request("the URL has no path"))?;
    percent_decode_str(path).decode_utf8().map_err(|_| Refusal::bad_request("the key is not UTF-8"))
}

/// The path and query that name the same key once a client has parsed them as a URL.
pub(super) fn of_redirect(uri: &Uri, key: &str) -> String {
    let path = uri.path();
    if path == QUERY_ROUTE {
        return format!("{path}?{}", uri.query().unwrap_or(""));
    }
    // Parsers fold dot segments, even escaped ones, and turn a backslash into a slash.
    if path.contains('\\')
        || !path.is_ascii()
        || key.split('/').any(|part| matches!(part, "." | ".."))
    {
        return format!("{QUERY_ROUTE}?key={}", utf8_percent_encode(key, NON_ALPHANUMERIC));
    }
    path.into()
}

pub(super) fn ttl(uri: &Uri) -> Result<Option<Duration>, Refusal> {
    if uri.path() != QUERY_ROUTE {
        return Ok(None);
    }
    let parse = |text: Cow<str>| match text.parse() {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds)),
        _ => Err(Refusal::bad_request("ttl must be a whole number of seconds, 1 or more")),
    };
    parameter(uri, "ttl")?.map(parse).transpose()
}

fn pairs(uri: &Uri) -> impl Iterator<Item = (&str, &str)> {
    let pairs = uri.query().unwrap_or("").split('&').filter(|pair| !pair.is_empty());
    pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

/// The names of the query's parameters.
pub(super) fn names(uri: &Uri) -> impl Iterator<Item = Result<Cow<'_, str>, Refusal>> {
    let not_utf8 = || Refusal::bad_request("a parameter's name is not UTF-8");
    pairs(uri).map(move |(name, _)| form_decode(name).ok_or_else(not_utf8))
}

pub(super) fn parameter<'a>(uri: &'a Uri, name: &str) -> Result<Option<Cow<'a, str>>, Refusal> {
    let mut values =
        pairs(uri).filter(|(given, _)| form_decode(given).is_some_and(|given| given == name));
    let Some((_, value)) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err(Refusal::bad_request(format_args!("the query has more than one {name}")));
    }
    form_decode(value)
        .map(Some)
        .ok_or_else(|| Refusal::bad_request(format_args!("the {name} is not UTF-8")))
}

/// Form decoders replace what isn't UTF-8, which would make different keys one.
fn form_decode(text: &str) -> Option<Cow<'_, str>> {
    if text.contains('+') {
        return form_decode(&text.replace('+', " ")).map(|text| text.into_owned().into());
    }
    percent_decode_str(text).decode_utf8().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key_of(url: &str) -> Result<String, Refusal> {
        key(&url.parse().unwrap()).map(Cow::into_owned)
    }

    #[test]
    fn keys_are_decoded_once_and_never_normalised() {
        for (url, expected) in [
            ("/", ""),
            ("/a%2Fb?x=1", "a/b"),
            ("//a/../b/", "/a/../b/"),
            ("/a+b%zz%2541", "a+b%zz%41"),
            ("/v1/cache/", "v1/cache/"),
            ("/v1/cache?key=", ""),
            ("/v1/cache?key", ""),
            ("/v1/cache?other=1&key=a+b%2B%26=%D0%BA", "a b+&=к"),
            ("/v1/cache?k%65y=..", ".."),
        ] {
            assert_eq!(key_of(url).as_deref(), Ok(expected), "{url}");
        }
    }

    #[test]
    fn a_key_that_is_missing_repeated_or_not_utf8_is_refused() {
        for url in [
            "/v1/cache",
            "/v1/cache?keys=a",
            "/v1/cache?key=a&key=a",
            "/v1/cache?key=%ff",
            "/%ff",
            "*",
        ] {
            assert!(key_of(url).is_err(), "{url}");
        }
    }

    #[test]
    fn a_ttl_is_whole_seconds_on_the_query_route() {
        let ttl_of = |url: &str| ttl(&url.parse().unwrap());
        assert_eq!(ttl_of("/v1/cache?key=a&ttl=60"), Ok(Some(Duration::from_secs(60))));
        assert_eq!(ttl_of("/v1/cache?key=a"), Ok(None));
        assert_eq!(ttl_of("/a?ttl=60"), Ok(None));
        for bad in ["", "0", "-1", "1.5", "1s", "1&ttl=1", "99999999999999999999"] {
            assert!(ttl_of(&format!("/v1/cache?key=a&ttl={bad}")).is_err(), "{bad}");
        }
    }
}
