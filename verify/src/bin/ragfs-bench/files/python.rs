//! The wheel, beside OpenViking's binding and diskcache.

use std::path::Path;
use std::process::Command;

use ragfs_verify::harness::{PythonPackage, output_of, python_with_openviking};
use serde_json::{Value, json};

use super::local;
use crate::Args;
use crate::report::{Table, Unit};

/// The microseconds of each of `works`.
pub(super) fn time(
    mut python: Command,
    who: &str,
    settings: &Value,
    dir: &Path,
    works: &[&str],
) -> Vec<f64> {
    python.args(["verify/peers/time_python.py", who, &settings.to_string()]).arg(dir).args(works);
    serde_json::from_str(&output_of(&mut python)).unwrap()
}

pub fn from_python(args: &Args) -> Table {
    let ((dir, _), package) = (local::corpus(), PythonPackage::build());
    let uncached = ["read 1 KiB", "list 100", "tree", "glob", "grep"];
    // Its fastest cache, which later versions have dropped.
    let memory = json!({"enabled": true, "provider": "memory"});
    let peers = [
        (
            "OpenViking, no cache",
            "0.5.2",
            "openviking",
            json!({"enabled": false}),
            &uncached[..],
            2.0,
        ),
        ("OpenViking, `memory`", "0.4.17.1", "openviking", memory, &["read 64 KiB"], 20.0),
        ("diskcache", "0.5.2", "diskcache", json!({}), &["1,000 gets"], 5.0),
    ];
    let mut table = Table::new("Python", Unit::Cost("µs"));
    for (peer, version, who, settings, works, target) in peers {
        let rounds = args.in_turns(|| {
            let ours =
                time(package.python(), "ragfs", &json!({"provider": "memory"}), dir.path(), works);
            (ours, time(python_with_openviking(version), who, &settings, dir.path(), works))
        });
        for (at, work) in works.iter().enumerate() {
            let pairs = rounds.iter().map(|(ours, theirs)| [ours[at], theirs[at]]);
            table.row(work, peer, pairs, Some(target));
        }
    }
    table
}
