//! A program outside the workspace, which `verify/install.sh` builds on the crates' git URL.

use ragfs_fs::config::FsConfig;
use ragfs_host::{Options, Store, block_on};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let store = Store::open(&Options::new("program-cache"))?;
    let mount = FsConfig::from_root("files")?.open(Some(&store))?;
    block_on(async {
        store.put("copy", mount.fs.read(&"/a.md".parse()?).await?, None).await?;
        print!("{}", str::from_utf8(&store.get("copy").await?.ok_or("a miss")?)?);
        mount.close().await;
        Ok(store.close()?)
    })
}
