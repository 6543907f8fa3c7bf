//! The layout of `ov.conf`, in both of its forms.

use std::time::Duration;

use ragfs_providers::ProviderConfig;
use ragfs_providers::settings::{Result, Section, expand};
use serde_json::Value;

use super::{BackendConfig, CacheConfig, FsConfig, ProviderChoice, invalid, provider};
use crate::backend::S3Config;
use crate::{CacheOptions, FsPath};

// Our keys in the sections that we share with OpenViking.
const TOP_KEYS: [&str; 3] = ["storage", "cache", "service_name"];
const STORAGE_KEYS: [&str; 7] = [
    "storage.workspace",
    "storage.agfs",
    "storage.agfs.backend",
    "storage.agfs.local",
    "storage.agfs.s3",
    "storage.agfs.cache",
    "storage.agfs.cachefs",
];

pub(super) fn parse(
    text: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> crate::Result<FsConfig> {
    let top = read_json(&expand::variables(text.trim_start_matches('\u{feff}'), variable))?;
    read(top).map_err(invalid)
}

pub(super) fn read(mut top: Section) -> Result<FsConfig> {
    top.refuse_near_misses(&TOP_KEYS)?;
    let mut storage = top.section("storage")?;
    storage.refuse_near_misses(&STORAGE_KEYS)?;
    let mut agfs = storage.section("agfs")?;
    agfs.refuse_near_misses(&STORAGE_KEYS)?;

    let backend = backend(&mut storage, &mut agfs)?;
    let cache = match (agfs.has("cache"), agfs.has("cachefs") || top.has("cache")) {
        (true, true) => {
            let fault = "this is the older form of storage.agfs.cachefs and the top-level cache; \
                         keep only one form";
            return Err(agfs.error("cache", fault));
        }
        (true, false) => single_block(agfs.section("cache")?)?,
        (false, _) => split_blocks(&mut top, agfs.section("cachefs")?)?,
    };
    Ok(FsConfig { backend, cache })
}

fn read_json(text: &str) -> crate::Result<Section> {
    match serde_json::from_str(text) {
        Ok(Value::Object(keys)) => Ok(Section::top(keys)),
        Ok(_) => Err(invalid("expected a JSON object in { }")),
        Err(error) => Err(invalid(format!(
            "invalid JSON: {error}; look for a comment, a stray comma or quote, or an unset \
             $VARIABLE outside quotes"
        ))),
    }
}

fn backend(storage: &mut Section, agfs: &mut Section) -> Result<BackendConfig> {
    let workspace = storage.path("workspace")?.unwrap_or_else(|| "./data".into());
    let mut local = agfs.section("local")?;
    let sync = local.take("sync")?.unwrap_or(true);
    local.finish()?;
    let s3: S3Config = agfs.section("s3")?.take_struct()?;

    match agfs.take::<String>("backend")?.as_deref() {
        None | Some("local") => {
            Ok(BackendConfig::Local { root: workspace.join("viking"), create: true, sync })
        }
        Some("s3") => {
            s3.validate().map_err(|error| agfs.error("s3", error))?;
            Ok(BackendConfig::S3(s3.into()))
        }
        Some("memory") => {
            Err(agfs.error("backend", r#"ragfs has no "memory" backend; set "local" or "s3""#))
        }
        Some(_) => Err(agfs.error("backend", r#"expected "local" or "s3""#)),
    }
}

/// The form in which `storage.agfs.cache` has everything.
fn single_block(mut cache: Section) -> Result<Option<CacheConfig>> {
    let is_on = cache.take("enabled")?.unwrap_or(false);
    let name = provider::name(&mut cache)?.unwrap_or("memory");
    let options = policy(namespace(&mut cache, "namespace", "openviking")?, &mut cache)?;
    let chosen = ProviderConfig::read_among(name, &mut cache)?;
    cache.finish()?;
    if !is_on {
        return Ok(None);
    }
    provider::switch_on(chosen, options, &cache, name).map(Some)
}

/// The form in which `storage.agfs.cachefs` has the policy, and the top-level `cache` the provider.
fn split_blocks(top: &mut Section, mut cachefs: Section) -> Result<Option<CacheConfig>> {
    if cachefs.has("namespace") {
        return Err(cachefs.error("namespace", "in this form, set the top-level service_name"));
    }
    let is_on = cachefs.choice("backend", &["local", "cache"])? == Some("cache");
    let options = policy(namespace(top, "service_name", "openviking-server")?, &mut cachefs)?;
    cachefs.finish()?;

    let mut cache = top.section("cache")?;
    let (name, mut params) = (provider::name(&mut cache)?, cache.section("params")?);
    cache.finish()?;
    let known = name.filter(|name| ProviderConfig::NAMES.contains(name));
    let chosen = known.map(|name| ProviderConfig::read(name, &mut params)).transpose()?;
    if !is_on {
        return Ok(None);
    } else if name.is_none() {
        let fault = r#"storage.agfs.cachefs.backend is "cache", so set one, such as "store""#;
        return Err(cache.error("provider", fault));
    }
    provider::switch_on(chosen, options, &cache, "params").map(Some)
}

/// The policy's keys and those of the provider `name`, side by side.
pub(super) fn flat_block(name: &str, mut block: Section) -> Result<CacheConfig> {
    if !ProviderConfig::NAMES.contains(&name) {
        return Err(
            block.error("provider", format_args!("expected one of {:?}", ProviderConfig::NAMES))
        );
    }
    let options = policy(namespace(&mut block, "namespace", "openviking")?, &mut block)?;
    match ProviderConfig::read(name, &mut block)? {
        store @ ProviderConfig::Store(_) => {
            Ok(CacheConfig { provider: ProviderChoice::Own(store.into()), options })
        }
        other => provider::switch_on(Some(other), options, &block, name),
    }
}

fn namespace(section: &mut Section, key: &str, default: &str) -> Result<String> {
    let namespace: String = section.take(key)?.unwrap_or_else(|| default.into());
    if namespace.is_empty() {
        return Err(section.error(key, format_args!("expected a name such as {default:?}")));
    }
    Ok(namespace)
}

/// The keys that both forms have.
fn policy(namespace: String, section: &mut Section) -> Result<CacheOptions> {
    // Traversals always go through the cache, and give the backend's own answers.
    section.choice("traversal_mode", &["backend", "cached_traversal"])?;
    let prefixes: Vec<String> = section.take("bypass_prefixes")?.unwrap_or_default();
    let prefixes: crate::Result<_> = prefixes.iter().map(|prefix| FsPath::new(prefix)).collect();
    let revalidate_after = section.take("revalidate_after_seconds")?.map(Duration::from_secs);
    let max_file_size = section.size("max_file_size_bytes")?;
    let defaults = CacheOptions::default();
    Ok(CacheOptions {
        namespace,
        max_file_size_bytes: max_file_size.unwrap_or(defaults.max_file_size_bytes),
        bypass_prefixes: prefixes.map_err(|error| section.error("bypass_prefixes", error))?,
        revalidate_after: revalidate_after.unwrap_or(defaults.revalidate_after),
        ..defaults
    })
}
