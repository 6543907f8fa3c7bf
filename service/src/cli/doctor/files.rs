//! The checks of the backend and the provider, with real requests.

use std::error::Error;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use futures_lite::future::block_on;
use ragfs_fs::FsPath;
use ragfs_fs::config::{BackendConfig, CacheConfig, ProviderChoice};
use ragfs_host::check;
use ragfs_providers::{CacheProvider, Object, ProviderConfig};
use uuid::Uuid;

use super::machine;
use super::report::Finding;

/// How long a service gets, whatever its own timeouts and retries are.
const PATIENCE: Duration = Duration::from_secs(5);
/// A native client maps its memory as it connects, and takes seconds to disconnect.
const NATIVE_PATIENCE: Duration = Duration::from_secs(20);
const FIX_STORE: &str = "correct what failed above, or put data_dir on a disk that works";
const FIX_SERVICE: &str = "check that the service is up at the configured address, that the login \
                           is right, and that the timeouts suit the network";
const FIX_NATIVE: &str = "install what is missing, or start the service at the configured address: \
                          docs/providers.md has the steps";

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) fn backend(config: BackendConfig) -> Finding {
    let fix = match &config {
        BackendConfig::Local { root, create: true, .. } if !root.exists() => {
            return machine::directory(root, "storage.workspace");
        }
        BackendConfig::Local { .. } => "make the root a directory that this user can read",
        BackendConfig::S3(_) => {
            "check that the endpoint is up, that the bucket exists in that region, and that the \
             keys may list it"
        }
    };
    with_patience(PATIENCE, fix, move || {
        let backend = config.open()?;
        let entries = block_on(backend.list(&FsPath::root()))?.entries.len();
        Ok(format!("listed {:?}, and counted {entries}", backend.backend().identity))
    })
}

/// `embedded_dir` is the server's data directory, if its config could be read.
pub(super) fn provider(cache: CacheConfig, embedded_dir: Option<PathBuf>) -> Finding {
    let mut patience = PATIENCE;
    let (store_dir, fix) = match &cache.provider {
        ProviderChoice::Embedded => (embedded_dir, FIX_STORE),
        ProviderChoice::Own(config) => match &**config {
            ProviderConfig::Store(options) => (options.data_dir.clone(), FIX_STORE),
            ProviderConfig::Memory(_) => (None, "bring memory_capacity within its bound"),
            ProviderConfig::Mooncake(_) | ProviderConfig::Yuanrong(_) => {
                patience = NATIVE_PATIENCE;
                (None, FIX_NATIVE)
            }
            _ => (None, FIX_SERVICE),
        },
    };
    with_patience(patience, fix, move || {
        // Opening the real store could change it, so a small one beside it stands in.
        let stand_in = store_dir.as_deref().map(check::scratch_store).transpose()?;
        let provider = match &stand_in {
            Some(store) => ProviderChoice::Embedded.open(Some(store))?,
            None => cache.provider.open(None)?,
        };
        let name = provider.name();
        let key = format!("ragfs:v1:{}:doctor:{}", cache.options.namespace, Uuid::now_v7());
        let tried = block_on(round_trip(&*provider, key.into()));
        let closed = block_on(provider.close());
        tried.map_err(|error| format!("{name}: {error}"))?;
        closed?;
        Ok(format!("{name} did a put, a get and a delete"))
    })
}

async fn round_trip(provider: &dyn CacheProvider, key: Bytes) -> Outcome<()> {
    let put = provider.put(Object::new(key.clone(), key.clone())).await;
    let got = match put {
        Ok(()) => provider.get(key.clone()).await,
        Err(error) => Err(error),
    };
    // Even a put that failed may have landed.
    let deleted = provider.delete(key.clone()).await;
    if got? != Some(key) {
        return Err("a get didn't return what was just put".into());
    }
    Ok(deleted?)
}

/// A thread of its own lets us give up on work that can't be cancelled, as on a dead mount.
fn with_patience(
    patience: Duration,
    fix: &str,
    work: impl FnOnce() -> Outcome<String> + Send + 'static,
) -> Finding {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()));
    match receiver.recv_timeout(patience) {
        Ok(Ok(detail)) => Finding::Ok(detail),
        Ok(Err(error)) => Finding::failure(error, fix),
        Err(_) => Finding::failure(format!("no answer in {} s", patience.as_secs()), fix),
    }
}
