//! Embeds the store under tokio. Run it twice: the second run finds the first's value.

use ragfs_host::{Options, Store};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let store = Store::open(&Options::new(".ragfs/example"))?;
    println!("found {:?}", store.get("greeting").await?);
    store.put("greeting", "hello", None).await?;
    Ok(store.close()?)
}
