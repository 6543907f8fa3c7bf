//! Listing keys.

use http::Method;
use percent_encoding::percent_decode_str;

use super::{Bucket, Failure, Object, Outcome, Request, xml};
use crate::{ErrorKind, Listing};

/// What a listing found.
#[derive(Default)]
pub struct Found {
    pub objects: Vec<Object>,
    /// Each ends with `/`, and stands for the keys that start with it.
    pub prefixes: Vec<String>,
}

impl Found {
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.objects.iter().map(|object| &object.key).chain(&self.prefixes)
    }

    pub fn is_empty(&self) -> bool {
        self.keys().next().is_none()
    }
}

impl Bucket {
    /// What is directly under `prefix`.
    pub async fn children(&self, prefix: &str) -> Outcome<Found> {
        self.list(prefix, &[("delimiter", "/")], usize::MAX).await
    }

    /// The first two of those: enough to see a marker, and whether there is more.
    pub async fn peek(&self, prefix: &str) -> Outcome<Found> {
        self.list(prefix, &[("delimiter", "/"), ("max-keys", "2")], 2).await
    }

    /// Every object under `prefix`.
    pub async fn descendants(&self, prefix: &str) -> Outcome<Vec<Object>> {
        Ok(self.list(prefix, &[], usize::MAX).await?.objects)
    }

    async fn list(&self, prefix: &str, options: &[(&str, &str)], enough: usize) -> Outcome<Found> {
        let (mut found, mut token) = (Found::default(), None::<String>);
        loop {
            // XML can't hold every character that a key can.
            let query = [("list-type", "2"), ("encoding-type", "url"), ("prefix", prefix)];
            let mut request = Request::new(Method::GET, "");
            for (name, value) in query.iter().chain(options) {
                request = request.query(name, value);
            }
            if let Some(token) = &token {
                request = request.query("continuation-token", token);
            }
            let answer = self.send(request).await.map_err(|failure| match failure {
                Failure::Missing => Failure::backend("the endpoint and bucket name no bucket"),
                other => other,
            })?;
            let mut page: xml::ListPage = xml::parse(&answer.body)?;
            let (is_truncated, next) = (page.is_truncated, page.next_continuation_token.take());
            found.add(page, prefix);
            let count = found.objects.len() + found.prefixes.len();
            // The directory's own marker is no entry.
            if count > Listing::MAX_ENTRIES + 1 {
                return Err(Failure::Other(ErrorKind::TooLarge, Listing::TOO_MANY.into()));
            } else if !is_truncated || count >= enough {
                return Ok(found);
            } else if next.is_none() || next == token {
                return Err(Failure::backend("S3 cut a listing short"));
            }
            token = next;
        }
    }
}

impl Found {
    fn add(&mut self, page: xml::ListPage, prefix: &str) {
        let is_encoded = page.encoding_type.as_deref() == Some("url");
        let decode = |key: String| {
            let key = match is_encoded {
                true => percent_decode_str(&key.replace('+', " ")).decode_utf8().ok()?.into(),
                false => key,
            };
            key.starts_with(prefix).then_some(key)
        };
        self.objects.extend(page.contents.into_iter().filter_map(|listed| {
            let (key, modified) = (decode(listed.key)?, listed.last_modified.timestamp());
            Some(Object::new(key, listed.size, modified, listed.e_tag.as_deref()))
        }));
        self.prefixes.extend(page.common_prefixes.into_iter().filter_map(|one| decode(one.prefix)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_keys_come_through_a_page() {
        let listed = |key| {
            let rest = "<Size>1</Size><LastModified>2020-01-01T00:00:00.5Z</LastModified>";
            format!("<Contents><Key>{key}</Key>{rest}</Contents>")
        };
        let page = format!(
            "<ListBucketResult><IsTruncated>false</IsTruncated><EncodingType>url</EncodingType>{}\
             <CommonPrefixes><Prefix>d//</Prefix></CommonPrefixes></ListBucketResult>",
            ["d/..", "d/%01", "d/%FF", "d/a+b%2B", "other"].map(listed).concat()
        );
        let mut found = Found::default();
        found.add(xml::parse(page.as_bytes()).unwrap(), "d/");
        assert_eq!(Vec::from_iter(found.keys()), ["d/..", "d/\u{1}", "d/a b+", "d//"]);

        // Not every server encodes.
        let page = format!("<R><IsTruncated>false</IsTruncated>{}</R>", listed(" a+&amp;%41 "));
        let mut found = Found::default();
        found.add(xml::parse(page.as_bytes()).unwrap(), "");
        assert_eq!(Vec::from_iter(found.keys()), [" a+&%41 "]);
        assert!(xml::parse::<xml::ListPage>(b"<html></html>").is_err());
    }
}
