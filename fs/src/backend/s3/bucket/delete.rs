//! Deleting objects.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use md5::{Digest, Md5};

use super::{Bucket, Failure, Outcome, Request, run_all, xml};

/// S3's limit.
const MAX_BATCH_LEN: usize = 1000;

impl Bucket {
    /// A missing key is no failure.
    pub async fn delete(&self, key: &str) -> Outcome<()> {
        match self.send(Request::new(Method::DELETE, key)).await {
            Ok(_) | Err(Failure::Missing) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    /// In no order.
    pub async fn delete_all(&self, keys: &[&str]) -> Outcome<()> {
        let is_beyond_xml = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        let (batched, single): (Vec<&str>, Vec<&str>) =
            keys.iter().partition(|key| self.deletes_in_batches && !key.contains(is_beyond_xml));
        for batch in batched.chunks(MAX_BATCH_LEN) {
            self.delete_batch(batch).await?;
        }
        run_all(single.iter().map(|key| self.delete(key)).collect::<Vec<_>>()).await
    }

    async fn delete_batch(&self, keys: &[&str]) -> Outcome<()> {
        let document = xml::delete(keys);
        let request = Request::new(Method::POST, "")
            .query("delete", "")
            .header("content-type", "application/xml")
            .header("content-md5", BASE64_STANDARD.encode(Md5::digest(&document)))
            .body(document);
        let deleted: xml::Deleted = xml::parse(&self.send(request).await?.body)?;
        let mut codes = deleted.error.into_iter().map(|fault| fault.code);
        match codes.find(|code| code != "NoSuchKey") {
            Some(code) => Err(Failure::backend(format_args!("S3 answered {code:?} to a delete"))),
            None => Ok(()),
        }
    }
}
