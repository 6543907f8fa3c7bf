//! Where the credentials come from.

use std::time::Duration;

use object_store::RetryConfig;
use object_store::aws::AmazonS3ConfigKey::{self as Key, *};
use object_store::aws::{AmazonS3Builder, AwsCredentialProvider};

use crate::Result;
use crate::backend::s3::S3Config;
use crate::backend::s3::config::invalid;

type Variables = &'static [(&'static str, Key)];

/// The sources in the environment, best first: the variables that each needs, and those it may use.
const SOURCES: [(Variables, Variables); 4] = [
    (
        &[("AWS_ACCESS_KEY_ID", AccessKeyId), ("AWS_SECRET_ACCESS_KEY", SecretAccessKey)],
        &[("AWS_SESSION_TOKEN", Token)],
    ),
    (
        &[("AWS_WEB_IDENTITY_TOKEN_FILE", WebIdentityTokenFile), ("AWS_ROLE_ARN", RoleArn)],
        &[("AWS_ROLE_SESSION_NAME", RoleSessionName), ("AWS_ENDPOINT_URL_STS", StsEndpoint)],
    ),
    (&[("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", ContainerCredentialsRelativeUri)], &[]),
    (
        &[
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", ContainerCredentialsFullUri),
            ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", ContainerAuthorizationTokenFile),
        ],
        &[],
    ),
];

/// What gives, and renews, the credentials. It makes no request yet.
pub fn provider(
    config: &S3Config,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<AwsCredentialProvider> {
    let retry_timeout = Duration::from_secs(3);
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&config.bucket)
        .with_region(&config.region)
        .with_retry(RetryConfig { max_retries: 2, retry_timeout, ..RetryConfig::default() });
    for (key, value) in settings(config, variable)? {
        builder = builder.with_config(key, value);
    }
    Ok(builder.build().map_err(invalid)?.credentials().clone())
}

/// Those of one whole source: given less, `object_store` turns to the metadata service.
fn settings(
    config: &S3Config,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Vec<(Key, String)>> {
    if !config.access_key.is_empty() {
        let S3Config { access_key, secret_key, session_token, .. } = config.clone();
        let all =
            [(AccessKeyId, access_key), (SecretAccessKey, secret_key), (Token, session_token)];
        return Ok(all.into_iter().filter(|(_, value)| !value.is_empty()).collect());
    }
    let setting = |&(name, key): &(&str, Key)| Some((key, variable(name)?));
    match SOURCES.iter().find(|(needed, _)| needed.iter().all(|one| setting(one).is_some())) {
        Some((needed, optional)) => {
            Ok(needed.iter().chain(*optional).filter_map(setting).collect())
        }
        None if config.use_instance_role => Ok(Vec::new()),
        None => Err(invalid(
            "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `access_key` and \
             `secret_key`; for the instance's role, set `use_instance_role` or, with an s3:// \
             URL, AWS_EC2_METADATA_DISABLED=false",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(config: &S3Config, set: &[&str]) -> Result<Vec<Key>> {
        let settings = settings(config, |name| set.contains(&name).then(|| "value".into()))?;
        Ok(settings.into_iter().map(|(key, _)| key).collect())
    }

    #[test]
    fn only_a_whole_source_counts() {
        let config = S3Config::default();
        for set in ["", "AWS_ACCESS_KEY_ID", "AWS_ROLE_ARN", "AWS_CONTAINER_CREDENTIALS_FULL_URI"] {
            let error = keys(&config, &[set]).unwrap_err().to_string();
            assert!(error.contains("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"), "{error}");
        }
        let set = ["AWS_ACCESS_KEY_ID", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"];
        assert_eq!(keys(&config, &set), Ok(vec![WebIdentityTokenFile, RoleArn]));
        assert_eq!(keys(&S3Config { use_instance_role: true, ..config }, &[]), Ok(vec![]));
    }

    #[test]
    fn the_configs_keys_take_no_token_from_the_environment() {
        let config =
            S3Config { access_key: "a".into(), secret_key: "s".into(), ..S3Config::default() };
        assert_eq!(keys(&config, &["AWS_SESSION_TOKEN"]), Ok(vec![AccessKeyId, SecretAccessKey]));
    }
}
