//! `ragfs init`.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path};

use tempfile::NamedTempFile;

use super::sources::{self, OV_CONF, TOML};
use crate::Shell;
use crate::error::Fatal;

const STARTING_OV_CONF: &str = r#"{
  "storage": {
    "workspace": "~/.ragfs/workspace",
    "agfs": {
      "backend": "local",
      "cache": {
        "enabled": true,
        "provider": "store",
        "max_file_size_bytes": 1048576,
        "bypass_prefixes": []
      }
    }
  }
}
"#;

pub(super) fn run<S: Shell>() -> Result<(), Fatal> {
    let home = sources::home().and_then(|home| path::absolute(home).ok());
    let Some(home) = home.as_deref().and_then(Path::to_str) else {
        return Err(Fatal::Command("HOME must name a directory, in UTF-8".into()));
    };
    let created = DirBuilder::new().recursive(true).mode(0o700).create(home);
    created.map_err(Fatal::io(format!("create {home:?}")))?;

    for (name, text) in [(TOML, &*starting_toml(home)), (OV_CONF, STARTING_OV_CONF)] {
        let path = Path::new(home).join(name);
        let was_written = write_new(Path::new(home), name, text);
        _ = match was_written.map_err(Fatal::io(format!("write {path:?}")))? {
            true => writeln!(io::stdout(), "wrote {path:?}"),
            false => writeln!(io::stdout(), "kept {path:?}, which exists"),
        };
    }
    _ = writeln!(io::stdout(), "next: `{0} doctor`, then `{0} start`", S::NAME);
    Ok(())
}

fn starting_toml(home: &str) -> String {
    // A JSON string is a TOML string too.
    let dir = serde_json::Value::from(home);
    format!(
        r#"# The server's settings. Those in comments are the defaults.

[server]
dir = {dir}
# listen_data_addr = "127.0.0.1:7654"
# listen_ctrl_addr = "127.0.0.1:7655"
# listen_files_addr = "127.0.0.1:7650"

[storage]
# disk_capacity = "512 MiB"
"#
    )
}

/// Makes the whole file at once, for its owner only. `false` if the name is taken.
fn write_new(dir: &Path, name: &str, text: &str) -> io::Result<bool> {
    let mut draft = NamedTempFile::new_in(dir)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_data()?;
    match draft.persist_noclobber(dir.join(name)) {
        Ok(_) => Ok(true),
        Err(refusal) if refusal.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(refusal) => Err(refusal.error),
    }
}
