use std::time::Duration;

use futures_lite::future::block_on;
use ragfs_host::{Options, Store};
use ragfs_providers::{MemoryConfig, RagfsConfig, RedisConfig};
use serde_json::{Value, json};

use super::*;
use crate::FsPath;

const SECRET: &str = "hush\", \"db\": \\ $PORT\n";

fn parse(text: impl ToString) -> Result<FsConfig> {
    let variables = [("PORT", "31"), ("ON", "true"), ("SECRET", SECRET), ("LIST", r#"["/a"]"#)];
    let variable = |name: &str| Some(variables.iter().find(|set| set.0 == name)?.1.into());
    ov_conf::parse(&text.to_string(), variable)
}

fn agfs(keys: Value) -> Value {
    json!({"storage": {"agfs": keys}})
}

/// A cache that is on, in the single block and in the split ones.
fn both_forms(provider: &str, params: Value, policy: Value) -> [Value; 2] {
    let (mut single, mut split) =
        (agfs(json!({"cache": policy})), agfs(json!({"cachefs": policy})));
    let cache = &mut single["storage"]["agfs"]["cache"];
    (cache["enabled"], cache["provider"]) = (true.into(), provider.into());
    cache[provider] = params.clone();
    split["storage"]["agfs"]["cachefs"]["backend"] = "cache".into();
    split["cache"] = json!({"provider": provider, "params": params});
    [single, split]
}

fn cache(text: impl ToString) -> CacheConfig {
    parse(text).unwrap().cache.unwrap()
}

fn own(config: ProviderConfig) -> ProviderChoice {
    ProviderChoice::Own(config.into())
}

#[track_caller]
fn assert_refused(text: impl ToString, says: &str) {
    let said = parse(text).unwrap_err().to_string();
    assert!(said.contains(says) && !said.contains('\n') && !said.contains("hush"), "{said}");
}

#[test]
fn the_cache_is_off_until_it_is_switched_on() {
    for text in [
        json!({}),
        agfs(json!({"cache": {"provider": "mooncake"}})),
        agfs(json!({"cache": null, "cachefs": {"backend": "local"}})),
        json!({"cache": {"provider": "dynamic", "params": {"library": "/lib.so"}}}),
    ] {
        let FsConfig { backend, cache } = parse(text).unwrap();
        let root = "./data/viking".into();
        assert_eq!(backend, BackendConfig::Local { root, create: true, sync: true });
        assert!(cache.is_none());
    }
    let on = cache(agfs(json!({"cache": {"enabled": true}})));
    assert_eq!(on.provider, own(ProviderConfig::Memory(MemoryConfig::default())));
    assert_eq!(on.options.max_file_size_bytes, 1 << 20);
    assert_eq!(on.options.revalidate_after, Duration::from_secs(3600));
}

#[test]
fn both_forms_say_the_same_however_they_are_saved() {
    let params =
        json!({"endpoints": ["redis://cache.test:1"], "pool_size": 7, "master_name": null});
    let policy = json!({
        "max_file_size_bytes": 99.0, "bypass_prefixes": ["/queue", "tmp/"],
        "revalidate_after_seconds": 0, "traversal_mode": "cached_traversal",
    });
    let endpoints = vec!["redis://cache.test:1".into()];
    let redis = RedisConfig { endpoints, pool_size: 7, ..RedisConfig::default() };
    let forms = both_forms("redis", params, policy);
    for (form, namespace) in forms.iter().zip(["openviking", "openviking-server"]) {
        let windows = format!("\u{feff}{form:#}\n").replace('\n', " \r\n\t");
        for CacheConfig { provider, options } in [cache(form), cache(windows)] {
            assert_eq!(provider, own(ProviderConfig::Redis(redis.clone())));
            assert_eq!((&*options.namespace, options.max_file_size_bytes), (namespace, 99));
            assert_eq!(options.bypass_prefixes, ["/queue", "/tmp"].map(|at| at.parse().unwrap()));
            assert_eq!(options.revalidate_after, Duration::ZERO);
            assert_eq!(options.provider_timeout, Duration::from_millis(1020));
        }
    }
    for (mut form, namespace) in forms.into_iter().zip(["openviking", "mine"]) {
        form["service_name"] = "mine".into();
        assert_eq!(cache(form).options.namespace, namespace);
    }
}

#[test]
fn the_ragfs_provider_needs_an_address() {
    let control_urls = vec!["http://cache.test:1".to_owned()];
    let params = json!({"control_urls": control_urls, "token_env": "T", "timeout_ms": "700"});
    let ragfs =
        RagfsConfig { control_urls, token_env: "T".into(), timeout_ms: 700, ..Default::default() };
    for CacheConfig { provider, options } in both_forms("ragfs", params, json!({})).map(cache) {
        assert_eq!(provider, own(ProviderConfig::Ragfs(ragfs.clone())));
        assert_eq!(options.provider_timeout, Duration::from_millis(1400));
    }
    for (params, says) in [
        (json!({}), "a data URL or a control URL is needed"),
        (json!({"data_url": "http://me:hush@h"}), "`data_url`"),
        (json!({"control_urls": ["h:1"]}), "`control_urls`"),
        (json!({"data_url": "http://h", "timeout_ms": 0}), "`timeout_ms`"),
        (json!({"token": "hush"}), "token_env?"),
    ] {
        both_forms("ragfs", params, json!({})).iter().for_each(|form| assert_refused(form, says));
    }
}

#[test]
fn the_store_is_embedded_unless_it_has_a_directory() {
    let mut options = Options::new("/nvme");
    (options.disk_capacity, options.l1_capacity, options.append_shards) = (2 << 30, Some(0), 2);
    let sizes = json!({"data_dir": "/nvme", "disk_capacity": "2 GiB", "l1_capacity": 0, "append_shards": 2});
    let memory = ProviderConfig::Memory(MemoryConfig { memory_capacity: 64 << 20 });
    for (name, params, expected) in [
        ("store", json!({}), ProviderChoice::Embedded),
        ("store", sizes, own(ProviderConfig::Store(options))),
        ("memory", json!({"memory_capacity": "64 MiB"}), own(memory)),
    ] {
        for form in both_forms(name, params, json!({})) {
            assert_eq!(cache(form).provider, expected);
        }
    }
}

#[test]
fn a_variable_is_one_value_whatever_it_holds() {
    let CacheConfig { provider, options } = cache(
        r#"{"storage": {"agfs": {"cache": {
            "enabled": $ON, "provider": "redis", "bypass_prefixes": $LIST,
            "redis": {"password": "<${SECRET}>", "sentinel_password": $SECRET, "pool_size": $PORT,
                "db": "$PORT", "connect_timeout_ms": ${PORT}00, "username": "\"\\$PORT",
                "key_prefix": "$UNSET${UNSET}$"}}}}}"#,
    );
    let expected = RedisConfig {
        password: format!("<{SECRET}>"),
        sentinel_password: SECRET.into(),
        pool_size: 31,
        db: 31,
        connect_timeout_ms: 3100,
        username: "\"\\31".into(),
        key_prefix: "$UNSET${UNSET}$".into(),
        ..RedisConfig::default()
    };
    assert!(provider == own(ProviderConfig::Redis(expected)));
    assert_eq!(options.bypass_prefixes, [FsPath::new("/a").unwrap()]);
    assert_refused("{\"a\": \"$SECRET\",\n\"port\": $UNSET}", "at line 2");
}

#[test]
fn openvikings_other_keys_are_ignored() {
    let keys = |names: &str| names.split_whitespace().map(|name| (name, "any")).collect::<Value>();
    let mut text = keys("server embedding vlm code log git grep glob memory oauth gateway parser");
    text["storage"] =
        keys("skip_process_lock transaction vectordb parse_output task_store task_tracker params");
    text["storage"]["agfs"] = keys(
        "name path port log_level url mode impl timeout queue_db_path queuefs pathlock \
         retry_times use_ssl lib_path backups redirects",
    );
    text["storage"]["workspace"] = "~/w".into();
    text["storage"]["agfs"]["local"] = json!({"sync": false});
    let root = std::env::home_dir().unwrap().join("w/viking");
    let expected = BackendConfig::Local { root, create: true, sync: false };
    assert_eq!(parse(text).unwrap().backend, expected);
}

#[test]
fn a_misspelt_or_misplaced_key_gets_its_fix() {
    for (text, fix) in [
        (json!({"Storage": {}}), "storage"),
        (json!({"cahce": {}}), "cache"),
        (json!({"cache": {"param": {}}}), "cache.params"),
        (json!({"storage": {"work_space": "hush"}}), "storage.workspace"),
        (json!({"storage": {"cache": {}}}), "storage.agfs.cache"),
        (agfs(json!({"chache": {}})), "storage.agfs.cache"),
        (agfs(json!({"cache_fs": {}})), "storage.agfs.cachefs"),
        (agfs(json!({"bakend\n": "s3"})), "storage.agfs.backend"),
        (agfs(json!({"S3": {}})), "storage.agfs.s3"),
        (agfs(json!({"s3": {"secretkey": "hush"}})), "storage.agfs.s3.secret_key"),
        (agfs(json!({"local": {"fsync": false}})), "storage.agfs.local.sync"),
        (agfs(json!({"cache": {"enable": true}})), "storage.agfs.cache.enabled"),
        (
            agfs(json!({"cache": {"redis": {"pasword": "hush"}}})),
            "storage.agfs.cache.redis.password",
        ),
        (agfs(json!({"cache": {"yuanrong": {"prot": 1}}})), "storage.agfs.cache.yuanrong.port"),
    ] {
        assert_refused(text, &format!("did you mean {fix}?"));
    }
}

#[test]
fn a_wrong_value_is_named_by_its_key_and_never_shown() {
    for (name, params, says) in [
        #[cfg(not(feature = "mooncake"))]
        ("mooncake", json!({}), "requires the `mooncake` feature: cargo build"),
        ("mooncake", json!({"replica_num": "hush"}), "replica_num: expected a whole number"),
        ("yuanrong", json!({"host": ["hush"]}), "host: expected a string"),
        ("redis://:hush@h", json!({}), "provider: expected one of"),
        ("redis", json!({"pool_size": "a, expected hush"}), "pool_size: expected a whole number"),
        ("redis", json!({"db": 1.5}), "db: expected a whole number"),
        ("redis", json!({"mode": "hush"}), "mode: expected one of `standalone`"),
        ("redis", json!({"endpoints": "redis://:hush@h"}), "endpoints: expected a list"),
        ("redis", json!({"endpoints": ["redis://:hush@h"]}), "credentials belong in"),
        ("redis", json!("hush"), "expected an object"),
        ("store", json!({"disk_capacity": "1 GiB"}), "data_dir: sizes are for a store of its own"),
        ("memory", json!({"memory_capacity": "1.5"}), "memory_capacity: expected a size"),
    ] {
        both_forms(name, params, json!({})).iter().for_each(|form| assert_refused(form, says));
    }
    assert_refused(&both_forms("dynamic", json!({}), json!({}))[1], r#"no "dynamic" provider"#);
    assert_refused(agfs(json!({"backend": "memory"})), r#"no "memory" backend"#);
    assert_refused(agfs(json!({"backend": "s3", "s3": {"bucket": null}})), "`bucket` is missing");
    assert_refused(agfs(json!({"cache": {}, "cachefs": {}})), "keep only one form");
    assert_refused(agfs(json!({"cachefs": {"backend": "cache"}})), "cache.provider: ");
    assert_refused(agfs(json!({"cachefs": {"bypass_prefixes": [".."]}})), "bypass_prefixes: ");
    assert_refused("\"hush\"", "expected a JSON object");
}

#[test]
fn a_workspace_is_made_but_a_root_must_exist() {
    let dir = tempfile::tempdir().unwrap();
    let (file, workspace) = (dir.path().join("ov.conf"), dir.path().join("new"));
    assert!(FsConfig::from_root(workspace.to_str().unwrap()).is_err());
    assert!(FsConfig::load(&file).unwrap_err().to_string().contains("ov.conf: cannot read"));

    std::fs::write(&file, json!({"storage": {"workspace": workspace}}).to_string()).unwrap();
    let config = FsConfig::load(&file).unwrap();
    assert!(!workspace.exists());
    let mount = config.open(None).unwrap();
    block_on(mount.fs.write(&"/a".parse().unwrap(), "text".into())).unwrap();
    assert_eq!(std::fs::read(workspace.join("viking/a")).unwrap(), b"text");
    assert!(mount.cache.is_none() && mount.describe().ends_with("with the cache off"));
}

#[test]
fn the_embedded_store_must_be_given_and_stays_open() {
    let dir = tempfile::tempdir().unwrap();
    let config = FsConfig::from_root(dir.path().to_str().unwrap()).unwrap();
    assert!(config.open(None).err().unwrap().to_string().contains("needs a data_dir"));
    let store = Store::open(&Options::in_memory()).unwrap();
    let mount = config.open(Some(&store)).unwrap();
    assert!(mount.describe().ends_with("cached by the store provider"));
    block_on(mount.close());
    block_on(store.put("key", "value", None)).unwrap();
}

#[test]
fn a_store_inside_the_root_is_refused_however_it_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let at = |name| dir.path().join(name);
    std::fs::create_dir(at("viking")).unwrap();
    std::os::unix::fs::symlink("viking", at("link")).unwrap();
    let config = FsConfig::from_root(at("link").to_str().unwrap()).unwrap();
    let refusal = |outcome: Result<Mount>| outcome.err().unwrap().to_string();

    for inside in ["viking", "viking/new/data", "link/data", "new/../link/data"] {
        assert!(config.check_apart_from(Some(&at(inside))).is_err(), "{inside}");
        let [mut text, _] = both_forms("store", json!({"data_dir": at(inside)}), json!({}));
        text["storage"]["workspace"] = json!(dir.path());
        assert!(refusal(parse(text).unwrap().open(None)).contains("inside the root"));
    }
    for outside in ["", "viking2", "link/../data"] {
        config.check_apart_from(Some(&at(outside))).unwrap();
    }
    let store = ragfs_host::check::scratch_store(&at("viking")).unwrap();
    assert!(refusal(config.open(Some(&store))).contains("inside the root"));
}

#[test]
fn a_path_with_an_unset_variable_is_refused() {
    let workspace = |path| json!({"storage": {"workspace": path}});
    assert_refused(workspace("$UNSET/x"), "storage.workspace: $UNSET is not set");
    assert!(parse(workspace("$PORT/x$")).is_ok());
    for text in both_forms("store", json!({"data_dir": "~/${UNSET}"}), json!({})) {
        assert_refused(text, "data_dir: ${UNSET} is not set");
    }
}

#[test]
fn a_namespace_in_the_split_form_points_to_service_name() {
    assert_refused(agfs(json!({"cachefs": {"namespace": "a"}})), "service_name");
}
