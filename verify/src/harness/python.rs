//! The Python that `.ci/test` sets up, with OpenViking or with our package.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::binary::library;
use super::scratch_dir;

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace")
}

fn python(packages: PathBuf) -> Command {
    let mut python = Command::new(project().join("target/python-tests/bin/python"));
    python.env("PYTHONPATH", packages).env("PYTHONDONTWRITEBYTECODE", "1").current_dir(project());
    python
}

/// An interpreter that has this version of OpenViking, in the project's directory.
pub fn python_with_openviking(version: &str) -> Command {
    python(project().join(format!("target/python-tests/openviking-{version}")))
}

/// Our package as the wheel installs it, around the module that the workspace has built already.
pub struct PythonPackage(TempDir);

impl PythonPackage {
    /// Lays it out.
    pub fn build() -> Self {
        let site = scratch_dir();
        let [package, record] = ["ragfs", "ragfs-0.dist-info"].map(|name| site.path().join(name));
        for dir in [&package, &record] {
            fs::create_dir(dir).expect("the directory is writable");
        }
        let sources = fs::read_dir(project().join("ffi-python/python/ragfs")).expect("it is there");
        let sources = sources.map(|entry| entry.expect("it can be listed"));
        let module = (library("libragfs_python.so"), "_native.abi3.so".into());
        for (source, name) in sources.map(|entry| (entry.path(), entry.file_name())).chain([module])
        {
            std::os::unix::fs::symlink(source, package.join(name)).expect("the name is free");
        }
        let entry_points = "[fsspec.specs]\nragfs = ragfs.fsspec:RagfsFileSystem\n";
        fs::write(record.join("entry_points.txt"), entry_points).expect("it is writable");
        Self(site)
    }

    /// An interpreter that has it, in the project's directory.
    pub fn python(&self) -> Command {
        python(self.0.path().into())
    }
}
