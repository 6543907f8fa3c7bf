//! Writes the stored directories of this format version again:
//!
//! ```sh
//! cargo run -p ragfs-host --example write_stored_data
//! ```

mod history;

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use futures_lite::future::block_on;
use ragfs_host::{DATA_FILE, JOURNAL_FILE, Store};

use self::history::{Change, HOT};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    if let Some(dir) = env::args_os().nth(1) {
        let _store = live(dir.as_ref())?;
        println!("ready to be killed");
        loop {
            thread::park();
        }
    }
    let (clean, killed) = (tempfile::tempdir()?, tempfile::tempdir()?);
    live(clean.path())?.close()?;
    pack(clean.path(), "clean")?;

    let mut child = Command::new(env::current_exe()?);
    let mut child = child.arg(killed.path()).stdout(Stdio::piped()).spawn()?;
    let line = child.stdout.take().and_then(|out| BufReader::new(out).lines().next());
    child.kill().and_then(|()| child.wait())?;
    line.ok_or("the writer has failed")??;
    pack(killed.path(), "killed")
}

fn live(dir: &Path) -> Outcome<Store> {
    let store = Store::open(&history::options(dir))?;
    let apply = |change: &Change| match &change.value {
        Some(value) => block_on(store.put(change.key(), value, change.ttl)),
        None => block_on(store.delete(change.key())),
    };
    for change in history::changes() {
        apply(&change)?;
        block_on(store.get(HOT))?.ok_or("the hot key was evicted")?;
    }
    thread::sleep(Duration::from_secs(3));
    history::last_changes().iter().try_for_each(apply)?;
    Ok(store)
}

fn pack(dir: &Path, ending: &str) -> Outcome {
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(history::archive(ending)).args([DATA_FILE, JOURNAL_FILE]);
    if tar.current_dir(dir).status()?.success() { Ok(()) } else { Err("tar has failed".into()) }
}
