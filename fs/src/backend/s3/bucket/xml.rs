//! The documents that S3 takes and gives.

use chrono::{DateTime, Utc};
use quick_xml::escape::escape;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Failure, Outcome};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ListPage {
    /// It is required, so that no other document passes for an empty page.
    pub is_truncated: bool,
    pub next_continuation_token: Option<String>,
    pub encoding_type: Option<String>,
    #[serde(default)]
    pub contents: Vec<Listed>,
    #[serde(default)]
    pub common_prefixes: Vec<CommonPrefix>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Listed {
    pub key: String,
    pub size: u64,
    pub last_modified: DateTime<Utc>,
    pub e_tag: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct CommonPrefix {
    pub prefix: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Begun {
    pub upload_id: String,
}

/// The end of a copy or an upload. One that breaks off has said 200 all the same.
#[derive(Deserialize)]
pub struct Stored {
    #[serde(rename = "ETag")]
    _e_tag: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Deleted {
    #[serde(default)]
    pub error: Vec<Fault>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Fault {
    pub code: String,
}

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Outcome<T> {
    quick_xml::de::from_reader(body)
        .map_err(|_| Failure::backend("the endpoint's answer isn't S3's"))
}

/// Any other document is given up on at its first element.
pub fn error_code(body: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    enum Document {
        Error(Fault),
    }
    quick_xml::de::from_reader(body).ok().map(|Document::Error(fault)| fault.code)
}

pub fn delete(keys: &[&str]) -> String {
    let object = |key: &&str| format!("<Object><Key>{}</Key></Object>", escape(*key));
    format!("<Delete><Quiet>true</Quiet>{}</Delete>", keys.iter().map(object).collect::<String>())
}

pub fn complete_upload(etags: &[String]) -> String {
    let part = |(number, etag): (u32, &String)| {
        format!("<Part><PartNumber>{number}</PartNumber><ETag>{}</ETag></Part>", escape(etag))
    };
    let parts: String = (1..).zip(etags).map(part).collect();
    format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_answer_may_have_spaces_around_its_declaration() {
        let slow = |document| format!("  <?xml version=\"1.0\"?>\n  {document}").into_bytes();
        let stored = slow("<CopyObjectResult><ETag>e</ETag></CopyObjectResult>");
        assert!(parse::<Stored>(&stored).is_ok() && error_code(&stored).is_none());
        assert_eq!(error_code(&slow("<Error><Code>SlowDown</Code></Error>")).unwrap(), "SlowDown");
        assert!(parse::<Stored>(&slow("")).is_err());
    }
}
