//! Logins and TLS.

use std::path::{Path, PathBuf};
use std::process::Command;

use ragfs_providers::{RedisConfig, RedisMode};

use crate::deployment::{Deployment, MODES};
use crate::{get, hit, put};

/// Cargo sets this variable for a test, which can't safely set one itself.
const VARIABLE: &str = "CARGO_PKG_NAME";
const PASSWORD: &str = env!("CARGO_PKG_NAME");

#[track_caller]
fn assert_works(redis: &Deployment, adjust: impl FnOnce(&mut RedisConfig)) {
    let provider = redis.open(adjust);
    put(&provider, "key", "value").unwrap();
    assert_eq!(get(&provider, "key"), hit("value"));
}

#[track_caller]
fn assert_fails(redis: &Deployment, cause: &str, adjust: impl FnOnce(&mut RedisConfig)) {
    let error = get(&redis.open(adjust), "key").unwrap_err().to_string();
    assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
}

#[test]
#[ignore = "needs redis-server"]
fn a_password_is_needed_and_never_shown() {
    let redis = Deployment::start(RedisMode::Standalone, &format!("requirepass {PASSWORD}"));
    assert_works(&redis, |config| config.password = PASSWORD.into());
    assert_works(&redis, |config| config.password_env = VARIABLE.into());
    assert_fails(&redis, "NOAUTH", |_| {});
    assert_fails(&redis, "WRONGPASS", |config| config.password = "hunter2".into());

    let redis = Deployment::start(RedisMode::Standalone, "rename-command AUTH \"\"");
    assert_fails(&redis, "unknown command", |config| config.password = "hunter2".into());
}

#[test]
#[ignore = "needs redis-server"]
fn an_acl_user_needs_only_the_documented_commands() {
    let users = format!(
        "user app on >{PASSWORD} ~ragfs-cache:* +mget +set +del +ping +cluster|slots\n\
         user open on nopass ~other:* +@all"
    );
    for mode in [RedisMode::Standalone, RedisMode::Cluster] {
        let mut redis = Deployment::start(mode, &users);
        assert_fails(&redis, "permissions", |config| config.username = "open".into());
        redis.config.username = "app".into();
        assert_works(&redis, |config| config.password_env = VARIABLE.into());
        assert_fails(&redis, "WRONGPASS", |config| config.password = "hunter2".into());
    }
}

#[test]
#[ignore = "needs redis-server"]
fn sentinels_have_a_login_of_their_own() {
    let mut redis = Deployment::start(RedisMode::Sentinel, "");
    let password = format!(">{PASSWORD}");
    let user = ["ACL", "SETUSER", "watcher", "on", &password, "+@all"];
    assert_eq!(redis.sentinel.as_ref().unwrap().command(&user), "OK");
    assert_fails(&redis, "master_name", |config| config.master_name = Some("other".into()));
    redis.config.sentinel_username = "watcher".into();
    assert_works(&redis, |config| config.sentinel_password = PASSWORD.into());
    assert_works(&redis, |config| config.sentinel_password_env = VARIABLE.into());
    assert_fails(&redis, "WRONGPASS", |config| config.sentinel_password = "hunter2".into());
}

#[test]
#[ignore = "needs redis-server"]
fn tls_trusts_only_the_right_authority() {
    let dir = tempfile::tempdir().unwrap();
    let (ours, theirs) = (certificate(dir.path(), "ours"), certificate(dir.path(), "theirs"));
    let (certificate, key) = (ours.display(), ours.with_extension("key"));
    let lines = format!(
        "port 0\ntls-port {{port}}\ntls-cert-file {certificate}\ntls-ca-cert-file {certificate}\n\
         tls-key-file {}\ntls-auth-clients no\ntls-replication yes\ntls-cluster yes",
        key.display()
    );
    for mode in MODES {
        let mut redis = Deployment::start(mode, &lines);
        redis.config.endpoints[0] = redis.config.endpoints[0].replace("redis:", "rediss:");
        assert_works(&redis, |config| config.tls_ca_file = Some(ours.clone()));
        assert_fails(&redis, "certificate", |_| {});
        redis.config.tls_ca_file = Some(theirs.clone());
        assert_fails(&redis, "certificate", |_| {});
        assert_works(&redis, |config| config.tls_insecure_skip_verify = true);
    }
}

/// A self-signed certificate for 127.0.0.1, with its key beside it.
fn certificate(dir: &Path, name: &str) -> PathBuf {
    let args = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name} \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
         -keyout {name}.key -out {name}.pem"
    );
    let output = Command::new("openssl").current_dir(dir).args(args.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    dir.join(format!("{name}.pem"))
}
