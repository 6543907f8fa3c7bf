//! Which bucket to use, and how.

use std::fmt::{self, Display};

use serde::Deserialize;
use url::Url;

use crate::{Error, ErrorKind, Result};

/// The keys of OpenViking's `storage.agfs.s3`, with `session_token` and `use_instance_role`.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct S3Config {
    /// The bucket, which must exist.
    pub bucket: String,
    /// The region that requests are signed for. By default `us-east-1`.
    pub region: String,
    /// The server, as a URL or as `host:port`. Empty means AWS.
    pub endpoint: String,
    /// The access key's id. If it is empty, the credentials come from the usual AWS variables.
    pub access_key: String,
    /// The access key's secret.
    pub secret_key: String,
    /// The token that goes with a temporary access key.
    pub session_token: String,
    /// Whether to ask the machine's metadata service when there are no other credentials.
    pub use_instance_role: bool,
    /// Where in the bucket the root is.
    pub prefix: String,
    /// Whether an endpoint with no scheme is HTTPS. On by default.
    pub use_ssl: bool,
    /// Whether the bucket's name goes in the URL's path, not in its host. On by default.
    pub use_path_style: bool,
    /// What `mkdir` stores.
    pub directory_marker_mode: DirectoryMarkerMode,
    /// Deletes objects one by one, for a server that has no `DeleteObjects`.
    pub disable_batch_delete: bool,
    /// Gives each object the content type that its extension suggests.
    pub auto_detect_content_type: bool,
    /// Characters that are stored as `!` and two hex digits. By default `?#%+@`.
    /// Add `\` for SeaweedFS, which takes it for `/`.
    pub normalize_encoding_chars: String,
}

/// The object that stands for a directory. Its key is the directory's, and `/`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DirectoryMarkerMode {
    /// There is none: a directory exists while it has files, and a write needs no parent.
    None,
    /// It has no content.
    #[default]
    Empty,
    /// It holds one newline.
    Nonempty,
}

impl Default for S3Config {
    fn default() -> Self {
        Self {
            bucket: String::new(),
            region: "us-east-1".into(),
            endpoint: String::new(),
            access_key: String::new(),
            secret_key: String::new(),
            session_token: String::new(),
            use_instance_role: false,
            prefix: String::new(),
            use_ssl: true,
            use_path_style: true,
            directory_marker_mode: DirectoryMarkerMode::default(),
            disable_batch_delete: false,
            auto_detect_content_type: false,
            normalize_encoding_chars: "?#%+@".into(),
        }
    }
}

impl S3Config {
    /// From `s3://bucket/prefix` and the usual AWS variables.
    ///
    /// Names are stored as they are, so that a `c++.md` from another tool can be read.
    /// `AWS_EC2_METADATA_DISABLED=false` allows the instance's role.
    pub fn from_url(url: &str) -> Result<Self> {
        Self::from_url_and(url, variable)
    }

    fn from_url_and(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let location = url.strip_prefix("s3://");
        let location = location.ok_or_else(|| invalid("a URL must be s3://bucket/prefix"))?;
        let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
        let first = |names: &[&str]| names.iter().find_map(|name| variable(name));
        let endpoint = first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        let defaults = Self::default();
        let config = Self {
            bucket: bucket.into(),
            prefix: prefix.trim_matches('/').into(),
            region: first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or(defaults.region),
            endpoint: endpoint.unwrap_or_default(),
            access_key: variable("AWS_ACCESS_KEY_ID").unwrap_or_default(),
            secret_key: variable("AWS_SECRET_ACCESS_KEY").unwrap_or_default(),
            session_token: variable("AWS_SESSION_TOKEN").unwrap_or_default(),
            use_instance_role: variable("AWS_EC2_METADATA_DISABLED")
                .is_some_and(|disabled| disabled.eq_ignore_ascii_case("false")),
            normalize_encoding_chars: String::new(),
            ..defaults
        };
        config.validate().map(|()| config)
    }

    /// Checks all that can be checked with no request. An error names the key at fault.
    pub fn validate(&self) -> Result<()> {
        let is_name = |text: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        };
        let prefix = self.prefix.trim_matches('/');
        let is_odd = |segment| matches!(segment, "" | "." | "..");
        let can_encode = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '/';
        let fault = if self.bucket.is_empty() {
            "`bucket` is missing"
        } else if !is_name(&self.bucket) {
            "`bucket` must be a name of letters, digits, `-`, `.` and `_`"
        } else if !is_name(&self.region) {
            "`region` must be a name such as us-east-1"
        } else if !prefix.is_empty() && prefix.split('/').any(is_odd) {
            "`prefix` has an empty, `.` or `..` segment"
        } else if self.access_key.is_empty() != self.secret_key.is_empty() {
            "`access_key` (AWS_ACCESS_KEY_ID) and `secret_key` (AWS_SECRET_ACCESS_KEY) go together"
        } else if !self.normalize_encoding_chars.chars().all(can_encode) {
            "`normalize_encoding_chars` takes only ASCII other than letters, digits and `/`"
        } else {
            return self.bucket_url().map(drop);
        };
        Err(invalid(fault))
    }

    /// The URL that keys are appended to. It ends with `/`.
    pub(super) fn bucket_url(&self) -> Result<Url> {
        let Self { bucket, region, endpoint, .. } = self;
        let scheme = if self.use_ssl { "https" } else { "http" };
        let text = match endpoint.as_str() {
            "" if region.starts_with("cn-") => format!("{scheme}://s3.{region}.amazonaws.com.cn"),
            "" if region.starts_with("eusc-") => format!("{scheme}://s3.{region}.amazonaws.eu"),
            "" => format!("{scheme}://s3.{region}.amazonaws.com"),
            url if url.contains("://") => url.into(),
            host => format!("{scheme}://{host}"),
        };
        // The text isn't shown, as it may hold a password.
        let mut url = Url::parse(&text).map_err(|why| invalid(format!("`endpoint`: {why}")))?;
        let has_login = !url.username().is_empty() || url.password().is_some();
        let has_tail = url.query().is_some() || url.fragment().is_some();
        if !matches!(url.scheme(), "http" | "https") || has_login || has_tail {
            return Err(invalid("`endpoint` must be an http or https URL with no login or query"));
        }
        let path = url.path().trim_end_matches('/').to_owned();
        if self.use_path_style {
            url.set_path(&format!("{path}/{bucket}/"));
        } else {
            let host = url.domain().map(|domain| format!("{bucket}.{domain}"));
            host.and_then(|host| url.set_host(Some(&host)).ok()).ok_or_else(|| {
                invalid("an `endpoint` that is an address needs `use_path_style`")
            })?;
            url.set_path(&format!("{path}/"));
        }
        Ok(url)
    }
}

/// Leaves out the credentials, and a login that is in the endpoint by mistake.
impl fmt::Debug for S3Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("S3Config")
            .field("bucket_url", &self.bucket_url().map(String::from))
            .field("region", &self.region)
            .field("prefix", &self.prefix)
            .field("use_instance_role", &self.use_instance_role)
            .field("directory_marker_mode", &self.directory_marker_mode)
            .field("disable_batch_delete", &self.disable_batch_delete)
            .field("auto_detect_content_type", &self.auto_detect_content_type)
            .field("normalize_encoding_chars", &self.normalize_encoding_chars)
            .finish_non_exhaustive()
    }
}

/// An environment variable. An empty one counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn invalid(fault: impl Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, format_args!("S3: {fault}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn config(mut keys: Value) -> S3Config {
        keys.as_object_mut().unwrap().entry("bucket").or_insert("b".into());
        serde_json::from_value(keys).unwrap()
    }

    #[test]
    fn the_endpoint_scheme_and_style_make_the_url() {
        for (keys, url) in [
            (json!({"region": "eu-west-1"}), "https://s3.eu-west-1.amazonaws.com/b/"),
            (json!({"region": "cn-north-1"}), "https://s3.cn-north-1.amazonaws.com.cn/b/"),
            (json!({"region": "eusc-de-east-1"}), "https://s3.eusc-de-east-1.amazonaws.eu/b/"),
            (json!({"endpoint": "s3.test:9000"}), "https://s3.test:9000/b/"),
            (json!({"endpoint": "s3.test:9000", "use_ssl": false}), "http://s3.test:9000/b/"),
            (json!({"endpoint": "http://s3.test/base/"}), "http://s3.test/base/b/"),
            (json!({"endpoint": "s3.test", "use_path_style": false}), "https://b.s3.test/"),
        ] {
            assert_eq!(config(keys).bucket_url().unwrap().as_str(), url);
        }
    }

    #[test]
    fn a_fault_is_named_and_no_secret_is_shown() {
        for (keys, named) in [
            (json!({"bucket": "", "access_key": "a", "secret_key": "hush"}), "`bucket`"),
            (json!({"bucket": "a/b", "session_token": "hush"}), "`bucket`"),
            (json!({"region": "a b"}), "`region`"),
            (json!({"prefix": "a/../b"}), "`prefix`"),
            (json!({"secret_key": "hush"}), "`access_key`"),
            (json!({"normalize_encoding_chars": "/"}), "`normalize_encoding_chars`"),
            (json!({"endpoint": "http://me:hush@s3.test"}), "`endpoint`"),
            (json!({"endpoint": "127.0.0.1", "use_path_style": false}), "`use_path_style`"),
        ] {
            let config = config(keys);
            let shown = format!("{} {config:?}", config.validate().unwrap_err());
            assert!(shown.contains(named) && !shown.contains("hush"), "{shown}");
        }
        assert!(serde_json::from_value::<S3Config>(json!({"buckit": "b"})).is_err());
    }

    #[test]
    fn variables_give_what_a_url_lacks() {
        let variables = json!({
            "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "token",
            "AWS_DEFAULT_REGION": "eu-west-1", "AWS_ENDPOINT_URL": "http://one", "AWS_ENDPOINT": "two",
        });
        let variable = |name: &str| variables[name].as_str().map(String::from);
        let expected = config(json!({
            "access_key": "id", "secret_key": "secret", "session_token": "token", "prefix": "x/y z",
            "region": "eu-west-1", "endpoint": "http://one", "normalize_encoding_chars": "",
        }));
        assert_eq!(S3Config::from_url_and("s3://b/x/y z/", variable), Ok(expected));
        assert!(S3Config::from_url_and("s3://", variable).is_err());
    }
}
