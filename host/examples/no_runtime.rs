//! Embeds the store with no async runtime. Run it twice: the second run finds the first's value.

use ragfs_host::{BlockingStore, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let store = BlockingStore::open(&Options::new(".ragfs/example"))?;
    println!("found {:?}", store.get("greeting")?);
    store.put("greeting", "hello", None)?;
    Ok(store.close()?)
}
