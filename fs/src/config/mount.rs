//! Opens what a config describes.

use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;

use ragfs_host::Store;
use ragfs_providers::{CacheProvider, ProviderConfig};

use super::{BackendConfig, FsConfig, ProviderChoice, invalid};
use crate::backend::LocalFs;
use crate::{CachedFileSystem, Error, ErrorKind, FileSystem, Result};

/// An open filesystem.
#[derive(Clone)]
pub struct Mount {
    /// The files: through the cache, if that is on.
    pub fs: Arc<dyn FileSystem>,
    /// The cache, for its metrics.
    pub cache: Option<CachedFileSystem>,
    provider: Option<&'static str>,
}

impl Mount {
    /// What is served and how, in one line with no secret.
    pub fn describe(&self) -> String {
        let identity = self.fs.backend().identity;
        match self.provider {
            Some(name) => format!("{identity:?}, cached by the {name} provider"),
            None => format!("{identity:?}, with the cache off"),
        }
    }

    /// Closes the cache and its provider. An embedded store stays open.
    pub async fn close(&self) {
        if let Some(cache) = &self.cache {
            cache.close().await;
        }
    }
}

impl FsConfig {
    /// Opens the backend and the cache. This blocks while a store recovers, and never waits for
    /// a network. The provider `store` with no `data_dir` needs `embedded`.
    pub fn open(&self, embedded: Option<&Store>) -> Result<Mount> {
        self.check_apart_from(embedded.and_then(Store::data_dir))?;
        let backend = self.backend.open()?;
        let Some(config) = &self.cache else {
            return Ok(Mount { fs: backend, cache: None, provider: None });
        };
        let provider = config.provider.open(embedded)?;
        let name = provider.name();
        let cache = CachedFileSystem::new(backend, provider, config.options.clone())?;
        Ok(Mount { fs: Arc::new(cache.clone()), cache: Some(cache), provider: Some(name) })
    }

    /// Fails if the root, the embedded store's directory and that of the provider's own store
    /// are in each other's way. They need not exist yet.
    pub fn check_apart_from(&self, embedded_dir: Option<&Path>) -> Result<()> {
        let own = self.cache.as_ref().and_then(|cache| cache.provider.own_store());
        let own_dir = own.and_then(|options| options.data_dir.as_deref());
        let [embedded_dir, own_dir] = [embedded_dir, own_dir].map(|dir| dir.map(real_path));
        if let Some(dir) = own_dir.as_ref().filter(|_| own_dir == embedded_dir) {
            return Err(invalid(format!(
                "the provider's data_dir {dir:?} is the server's too; remove it from ov.conf to \
                 share the server's store"
            )));
        }
        let BackendConfig::Local { root, .. } = &self.backend else { return Ok(()) };
        let root = real_path(root);
        match [embedded_dir, own_dir].into_iter().flatten().find(|dir| dir.starts_with(&root)) {
            Some(dir) => Err(invalid(format!(
                "the store's directory {dir:?} is inside the root {root:?}, where clients could \
                 read and change it; set its data_dir to a directory outside"
            ))),
            None => Ok(()),
        }
    }
}

impl BackendConfig {
    /// Opens the bare backend, with no request to it.
    pub fn open(&self) -> Result<Arc<dyn FileSystem>> {
        match self {
            Self::Local { root, create, sync } => {
                if *create {
                    std::fs::create_dir_all(root).map_err(|error| {
                        invalid(format!("cannot create the root {root:?}: {error}"))
                    })?;
                }
                Ok(Arc::new(LocalFs::new(root)?.with_sync(*sync)))
            }
            #[cfg(feature = "s3")]
            Self::S3(config) => Ok(Arc::new(crate::backend::S3Fs::new(config)?)),
            #[cfg(not(feature = "s3"))]
            Self::S3(_) => Err(invalid("the s3 backend requires the `s3` feature")),
        }
    }
}

impl ProviderChoice {
    /// The settings of its store, if it has one of its own.
    pub fn own_store(&self) -> Option<&ragfs_host::Options> {
        match self {
            Self::Own(config) if let ProviderConfig::Store(options) = &**config => Some(options),
            _ => None,
        }
    }

    /// Opens the bare provider.
    pub fn open(&self, embedded: Option<&Store>) -> Result<Arc<dyn CacheProvider>> {
        match (self, embedded) {
            (Self::Own(config), _) => config.open().map_err(|error| {
                let name = config.name();
                Error::new(ErrorKind::Backend, format!("cannot open the {name} provider: {error}"))
            }),
            #[cfg(feature = "store")]
            (Self::Embedded, Some(store)) => {
                Ok(Arc::new(ragfs_providers::StoreProvider::embedded(store.clone())))
            }
            #[cfg(not(feature = "store"))]
            (Self::Embedded, Some(_)) => {
                Err(invalid(ragfs_providers::OpenError::MissingFeature("store")))
            }
            (Self::Embedded, None) => {
                Err(invalid("the store provider needs a data_dir, or a store given to `open`"))
            }
        }
    }
}

/// The absolute path that `path` has, or will have once it is made, with no links in it.
fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path::absolute(path).as_deref().unwrap_or(path).components() {
        match component {
            Component::ParentDir => _ = real.pop(),
            name => real.push(name),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    real
}
