//! From `FileSystem`'s arguments to an open filesystem, in this process and in its forks.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, io};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ragfs_fs::config::{BackendConfig, CacheConfig, FsConfig, Mount, ProviderChoice};
use ragfs_host::{Options, Store, block_on};
use ragfs_providers::ProviderConfig;
use tokio::sync::Semaphore;

use crate::arguments::{LocalPath, settings, text_of};
use crate::errors::{of_file, of_fs, of_open, os_error, value_error};
use crate::exit::Close;
use crate::store::BaseStore;

/// How many of an event loop's calls may each have a thread.
const THREADS: usize = 32;

/// The `provider` argument.
pub enum Provider {
    Unnamed,
    Off,
    Named(String),
    Shared(Store),
}

impl FromPyObject<'_, '_> for Provider {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        if object.is_none() {
            Ok(Self::Off)
        } else if let Ok(store) = object.cast::<BaseStore>() {
            Ok(Self::Shared(store.get().store()?.clone()))
        } else {
            object.extract().map(Self::Named)
        }
    }
}

/// What to open.
#[derive(Clone)]
pub struct Recipe {
    /// A `store` provider is always [`ProviderChoice::Embedded`] here.
    config: FsConfig,
    store: Option<StoreChoice>,
}

#[derive(Clone)]
enum StoreChoice {
    /// With no `data_dir`, in a free one of the user's cache.
    Own(Options),
    Shared(Store),
}

impl Recipe {
    pub fn new(
        root: Option<LocalPath>,
        provider: Provider,
        config: Option<&Bound<PyAny>>,
        data_dir: Option<LocalPath>,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let refuse = |why| Err(PyTypeError::new_err(why));
        let name = match &provider {
            Provider::Unnamed => Some("memory"),
            Provider::Off => None,
            Provider::Named(name) => Some(name.as_str()),
            Provider::Shared(_) => Some("store"),
        };
        let has_settings = keywords.is_some() || data_dir.is_some();
        let mut config = match (root, config) {
            (Some(_), None) if name.is_none() && has_settings => {
                return refuse("with provider=None there is no cache to take settings");
            }
            (Some(root), None) => {
                let backend = FsConfig::from_root(&text_of(root.0)?).map_err(of_fs)?.backend;
                let cache =
                    name.map(|name| CacheConfig::read(name, settings(keywords)?).map_err(of_fs));
                FsConfig { backend, cache: cache.transpose()? }
            }
            (None, Some(_)) if has_settings || !matches!(provider, Provider::Unnamed) => {
                return refuse("with config, the provider and its settings go in that");
            }
            (None, Some(config)) => read_config(config)?,
            _ => return refuse("give either root, a directory or s3://bucket/prefix, or config"),
        };
        // A forked child opens it again, perhaps from another directory.
        if let BackendConfig::Local { root, .. } = &mut config.backend {
            *root = path::absolute(&root)?;
        }

        let options = config.cache.as_mut().and_then(|cache| {
            let is_embedded = cache.provider == ProviderChoice::Embedded;
            let options =
                cache.provider.own_store().cloned().or(is_embedded.then(Options::in_memory))?;
            cache.provider = ProviderChoice::Embedded;
            Some(options)
        });
        let store = match (options, provider, data_dir) {
            (Some(options), Provider::Shared(store), None) if options == Options::in_memory() => {
                Some(StoreChoice::Shared(store))
            }
            (Some(_), Provider::Shared(_), _) => {
                return refuse("a Store that is open has its own directory and sizes");
            }
            (Some(mut options), _, data_dir) => {
                options.data_dir = data_dir.map(|dir| dir.0).or(options.data_dir);
                Some(StoreChoice::Own(options))
            }
            (None, _, Some(_)) => return refuse(r#"data_dir is for provider="store""#),
            (None, _, None) => None,
        };
        Ok(Self { config, store })
    }

    /// Itself, if a forked child can open it again: one process has a store's directory, and a
    /// native SDK's threads don't come back.
    pub fn for_forks(&self) -> Option<Self> {
        let can_reopen =
            match (&self.store, self.config.cache.as_ref().map(|cache| &cache.provider)) {
                (Some(StoreChoice::Own(options)), _) => options.data_dir.is_none(),
                (Some(StoreChoice::Shared(_)), _) => false,
                (None, Some(ProviderChoice::Own(provider))) => {
                    !matches!(**provider, ProviderConfig::Mooncake(_) | ProviderConfig::Yuanrong(_))
                }
                (None, _) => true,
            };
        can_reopen.then(|| self.clone())
    }

    /// This blocks while a store recovers.
    pub fn open(self) -> PyResult<Opened> {
        let (mut own_store, mut claim) = (None, None);
        let store = match self.store {
            None => None,
            Some(StoreChoice::Shared(store)) => Some(store),
            Some(StoreChoice::Own(mut options)) => {
                if options.data_dir.is_none() {
                    let (dir, lock) = claim_directory(options.disk_capacity)?;
                    (options.data_dir, claim) = (Some(dir), Some(lock));
                }
                self.config.check_apart_from(options.data_dir.as_deref()).map_err(of_fs)?;
                Some(own_store.insert(Store::open(&options).map_err(of_open)?).clone())
            }
        };
        let mount = self.config.open(store.as_ref()).map_err(of_fs)?;
        let is_local = mount.fs.backend().is_local;
        let threads = Semaphore::new(THREADS);
        let max_file_size = self.config.cache.map_or(0, |cache| cache.options.max_file_size_bytes);
        Ok(Opened {
            mount,
            is_local,
            max_file_size,
            threads,
            is_closed: false.into(),
            own_store,
            claim,
        })
    }
}

pub struct Opened {
    pub mount: Mount,
    pub is_local: bool,
    /// The largest file that is cached.
    pub max_file_size: u64,
    pub threads: Semaphore,
    pub is_closed: AtomicBool,
    own_store: Option<Store>,
    claim: Option<Claim>,
}

impl Close for Opened {
    fn close(&self) -> io::Result<()> {
        self.is_closed.store(true, Relaxed);
        block_on(self.mount.close());
        self.own_store.iter().try_for_each(Store::close)?;
        self.claim.iter().try_for_each(|claim| claim.0.unlock())
    }
}

fn read_config(config: &Bound<PyAny>) -> PyResult<FsConfig> {
    if let Ok(parsed) = config.cast::<PyDict>() {
        return FsConfig::read(settings(Some(parsed))?).map_err(of_fs);
    }
    let LocalPath(path) = config.extract()?;
    config.py().detach(|| {
        path.metadata().map_err(|error| of_file(&path, error))?;
        FsConfig::load(&path).map_err(of_fs)
    })
}

/// A lock that says a default directory is taken, with none of the wait that opening it has.
struct Claim(File);

impl Drop for Claim {
    fn drop(&mut self) {
        // Closing the file wouldn't do, as a forked child has it open too.
        _ = self.0.unlock();
    }
}

/// The first store of this size in the user's cache that nobody has open. Any root can use any.
fn claim_directory(disk_capacity: u64) -> PyResult<(PathBuf, Claim)> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = cache
        .ok_or_else(|| value_error("there is no home directory, so give a data_dir"))?
        .join("ragfs");
    let failed = |error: io::Error| {
        let message = format!("cannot keep the store in {home:?}, so give a data_dir: {error}");
        os_error(error.raw_os_error().unwrap_or(libc::EIO), message)
    };
    DirBuilder::new().recursive(true).mode(0o700).create(&home).map_err(failed)?;
    let mut number = 0;
    loop {
        let dir = home.join(format!("{}MiB-{number}", disk_capacity >> 20));
        let lock = File::create(dir.with_extension("lock")).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => return Ok((dir, Claim(lock))),
            Err(TryLockError::WouldBlock) => number += 1,
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
}
