//! The requests that reach a real S3 server.

use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::block_on;
use futures_util::future::join_all;
use ragfs_fs::backend::S3Fs;
use ragfs_fs::{FileSystem, FsPath, Search};
use ragfs_providers::CacheProvider;
use ragfs_verify::harness::{Proxy, RedisServer, S3Server};

use crate::{cache, memory, path, redis, write};

#[test]
#[ignore = "needs SeaweedFS"]
fn the_cache_over_s3_conforms() {
    let mut config = S3Server::shared().config();
    // SeaweedFS takes a backslash for a slash.
    config.normalize_encoding_chars.push('\\');
    let backend = Arc::new(S3Fs::new(&config).unwrap());
    block_on(ragfs_verify::conformance::check_backend(&cache(&backend, memory())));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn few_requests_reach_s3_with_a_provider_of_our_own() {
    count_requests(memory());
}

#[test]
#[ignore = "needs SeaweedFS and redis-server"]
fn few_requests_reach_s3_with_redis() {
    let server = RedisServer::start();
    count_requests(redis(&server));
}

fn count_requests(provider: Arc<dyn CacheProvider>) {
    let proxy = Proxy::start(S3Server::shared().addr());
    let backend = Arc::new(S3Fs::new(&proxy.route(S3Server::shared().config())).unwrap());
    (0..30).for_each(|n| write(&*backend, &format!("/d{}/f{n}", n % 3), &format!("line {n}")));
    let grep = |fs: &dyn FileSystem| {
        block_on(fs.grep(&FsPath::root(), "7$", &Default::default())).unwrap()
    };
    let tree =
        |fs: &dyn FileSystem| block_on(fs.tree(&FsPath::root(), &Default::default())).unwrap();
    let bare = (grep(&*backend), tree(&*backend));
    let requests = || {
        let requests = proxy.take_requests();
        let listings = requests.iter().filter(|request| request.operation() == "LIST").count();
        (listings, requests.len() - listings)
    };
    requests();

    let fs = cache(&backend, provider.clone());
    let warmed = block_on(fs.warm(&FsPath::root(), 1 << 20, |_| ())).unwrap();
    assert_eq!((warmed.files, requests()), (30, (4, 30)));
    assert_eq!(((grep(&fs), tree(&fs)), requests()), (bare.clone(), (0, 0)));

    let restarted = cache(&backend, provider);
    assert_eq!(((grep(&restarted), tree(&restarted)), requests()), (bare, (4, 0)));

    write(&restarted, "/cold", "content");
    proxy.set_delay(Duration::from_millis(20));
    requests();
    let cold = path("/cold");
    assert!(
        block_on(join_all((0..100).map(|_| restarted.read(&cold))))
            .into_iter()
            .all(|read| read.unwrap() == "content")
    );
    assert_eq!(requests(), (0, 1));
}
