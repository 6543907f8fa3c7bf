//! Which configs a command reads: those that it is given, or else those of `ragfs init`.

use std::path::{Path, PathBuf};

use ragfs_fs::config::FsConfig;

use crate::config::{Config, ConfigError};
use crate::error::Fatal;

pub(super) const TOML: &str = "config.toml";
pub(super) const OV_CONF: &str = "ov.conf";

#[derive(clap::Args)]
pub(super) struct Sources {
    /// The server's TOML file, which RAGFS_CONFIG_* variables override. With none, that is
    /// ~/.ragfs/config.toml if it exists; else the defaults serve 127.0.0.1:7654 from .ragfs/.
    #[arg(short, long, value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// Serve the files of this directory, or of s3://bucket/prefix.
    #[arg(long, value_name = "DIR|URL", conflicts_with = "config")]
    root: Option<String>,
    /// Serve the files that this OpenViking ov.conf describes. With no options at all, that is
    /// ~/.ragfs/ov.conf if it exists.
    #[arg(long, value_name = "OV_CONF")]
    config: Option<PathBuf>,
}

impl Sources {
    pub fn toml(&self) -> Option<PathBuf> {
        find_toml(self.config_file.as_deref())
    }

    /// Any option turns the default off, so that a second server is never a second writer by accident.
    pub fn ov_conf(&self) -> Option<PathBuf> {
        match self {
            Self { config_file: None, root: None, config: None } => in_home(OV_CONF),
            _ => self.config.clone(),
        }
    }

    /// The files that are read though they weren't named.
    pub fn found(&self) -> impl Iterator<Item = PathBuf> {
        let toml = self.toml().filter(|_| self.config_file.is_none());
        toml.into_iter().chain(self.ov_conf().filter(|_| self.config.is_none()))
    }

    pub fn load_server(&self) -> Result<Config, ConfigError> {
        Config::load(self.toml().as_deref(), std::env::vars_os())
    }

    /// `None` if there are no files to serve.
    pub fn load_files(&self) -> ragfs_fs::Result<Option<FsConfig>> {
        let from_root = self.root.as_deref().map(FsConfig::from_root);
        from_root.or_else(|| Some(FsConfig::load(&self.ov_conf()?))).transpose()
    }

    /// Refuses a store that the file API could reach.
    pub fn check_apart(&self, config: &Config, files: &FsConfig) -> Result<(), Fatal> {
        files.check_apart_from(None).map_err(|error| Fatal::Command(error.to_string()))?;
        files.check_apart_from(Some(&config.data_dir())).map_err(|error| {
            let or_init = match self.toml() {
                None => ", or run `ragfs init` to keep the store under ~/.ragfs/",
                Some(_) => "",
            };
            config.error("storage.data_dir", format!("{error}{or_init}")).into()
        })
    }
}

/// The server's TOML file: the one that is named, or else that of `ragfs init`.
pub(super) fn find_toml(named: Option<&Path>) -> Option<PathBuf> {
    named.map(Path::to_owned).or_else(|| in_home(TOML))
}

/// `~/.ragfs`
pub(super) fn home() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".ragfs"))
}

/// A broken link counts, so that it is reported and not passed over.
fn in_home(name: &str) -> Option<PathBuf> {
    Some(home()?.join(name)).filter(|path| path.symlink_metadata().is_ok())
}
