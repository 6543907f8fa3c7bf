//! Runs the Python package's own tests, with real servers for its providers.

use ragfs_verify::harness::{
    PythonPackage, RedisServer, S3Server, Shell, Site, output_of, scratch_dir,
};
use serde_json::json;

const PYTEST: [&str; 6] = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "ffi-python"];

#[test]
#[ignore = "needs pytest, fsspec and pandas"]
fn the_package_passes_its_tests() {
    let (package, dir) = (PythonPackage::build(), scratch_dir());
    output_of(
        package.python().args(PYTEST).args(["-m", "not servers", "--basetemp"]).arg(dir.path()),
    );
}

#[test]
#[ignore = "needs pytest, redis-server and weed"]
fn the_package_caches_in_redis_and_ragfs_and_over_s3() {
    let (package, redis, site) =
        (PythonPackage::build(), RedisServer::start(), Site::new(Shell::Tokio, ""));
    let (server, s3) = (site.start(), S3Server::shared().config());
    let providers = json!({
        "redis": {"endpoints": [redis.url()]},
        "ragfs": {"data_url": format!("http://{}", server.data)},
    });
    output_of(package.python().args(PYTEST).args(["-m", "servers"]).envs([
        ("RAGFS_TEST_PROVIDERS", providers.to_string()),
        ("RAGFS_TEST_S3_ROOT", format!("s3://{}/{}", s3.bucket, s3.prefix)),
        ("AWS_ENDPOINT_URL_S3", s3.endpoint),
        ("AWS_ACCESS_KEY_ID", s3.access_key),
        ("AWS_SECRET_ACCESS_KEY", s3.secret_key),
        ("AWS_SESSION_TOKEN", String::new()),
    ]));
}

#[test]
#[ignore = "needs mypy"]
fn the_stubs_match_the_module() {
    let (package, cache) = (PythonPackage::build(), scratch_dir());
    let mut python = package.python();
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/../ffi-python/pyproject.toml");
    python.args(["-m", "mypy.stubtest", "--mypy-config-file", config, "ragfs._native"]);
    output_of(python.current_dir(cache.path()));
}
