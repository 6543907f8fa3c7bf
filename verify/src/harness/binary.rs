//! The two server binaries, and the plug-in.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;

/// Which binary to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    /// `ragfs`
    Tokio,
    /// `ragfs-glommio`
    Glommio,
}

impl Shell {
    /// The binary's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tokio => "ragfs",
            Self::Glommio => "ragfs-glommio",
        }
    }

    /// The binary, built from today's source in this program's own profile.
    pub fn path(self) -> PathBuf {
        static BUILT: OnceLock<Vec<PathBuf>> = OnceLock::new();
        let mut built = BUILT.get_or_init(|| build("--bins")).iter();
        built.find(|path| path.ends_with(self.name())).expect("the workspace has it").clone()
    }
}

/// `libragfs_openviking.so`, built as the binaries are.
pub fn plug_in() -> PathBuf {
    library("libragfs_openviking.so")
}

pub(super) fn library(name: &str) -> PathBuf {
    static BUILT: OnceLock<Vec<PathBuf>> = OnceLock::new();
    let mut built = BUILT.get_or_init(|| build("--lib")).iter();
    built.find(|path| path.ends_with(name)).expect("this is Linux").clone()
}

fn build(targets: &str) -> Vec<PathBuf> {
    // Naming a test gives the dependencies the features that `cargo test` has just built them with.
    let profile = if cfg!(debug_assertions) { "--test=simulator" } else { "--release" };
    let mooncake = cfg!(feature = "mooncake").then_some("--features=mooncake");
    let yuanrong = cfg!(feature = "yuanrong").then_some("--features=yuanrong");
    artifacts(
        ["build", "--workspace", targets, profile].into_iter().chain(mooncake).chain(yuanrong),
    )
}

/// Runs cargo in this crate's directory, and returns what it has built, in order.
pub fn artifacts<'a>(args: impl IntoIterator<Item = &'a str>) -> Vec<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(args).args(["--quiet", "--message-format=json-render-diagnostics"]);
    // Some build scripts run again when they see the variables that cargo gave this process.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        cargo.env_remove(name);
    }
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output();
    let output = output.expect("cargo runs");
    assert!(output.status.success(), "the workspace doesn't build");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    messages.filter_map(|message| Some(message.ok()?["filenames"][0].as_str()?.into())).collect()
}
