//! Records which source was built, for `/version`.

use std::env;
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

fn output(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program).args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    let git = |args: &[&str]| output("git", args);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let changes = git(&["--no-optional-locks", "status", "--porcelain"]);
    let facts = [
        ("BRANCH", git(&["rev-parse", "--abbrev-ref", "HEAD"])),
        ("COMMIT", git(&["rev-parse", "HEAD"])),
        ("CLEAN", changes.map(|changes| changes.is_empty().to_string())),
        ("SOURCE_TIME", git(&["log", "-1", "--format=%ct"])),
        ("BUILD_TIME", Some(env::var("SOURCE_DATE_EPOCH").unwrap_or(now.to_string()))),
        ("RUSTC", env::var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"]))),
        ("TARGET", env::var("TARGET").ok()),
    ];
    for (name, value) in facts {
        println!("cargo::rustc-env=BUILT_{name}={}", value.as_deref().unwrap_or("unknown"));
    }
    println!("cargo::rerun-if-changed=src");
    if let Some(head_log) = git(&["rev-parse", "--git-path", "logs/HEAD"]) {
        println!("cargo::rerun-if-changed={head_log}");
    }
}
