//! The threads on which a store in this process reads its disk and closes.

use std::io;
use std::sync::Arc;

use ragfs_host::device::{Device, DiskRead, Plain};
use ragfs_host::{AlignedBuf, DataFile};
use tokio::runtime::Handle;

#[derive(Clone)]
pub enum Pool {
    /// The process's own, whose threads can't be joined.
    Global,
    /// A runtime's, whose threads end with it.
    Of(Handle),
}

impl Pool {
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        match self {
            Self::Global => ragfs_host::unblock(work).await,
            Self::Of(runtime) => {
                runtime.spawn_blocking(work).await.expect("the runtime outlives the provider")
            }
        }
    }
}

impl Device for Pool {
    async fn read(
        &self,
        file: &Arc<DataFile>,
        read: DiskRead,
        buf: AlignedBuf,
    ) -> (AlignedBuf, io::Result<()>) {
        let file = file.clone();
        self.run(move || futures_lite::future::block_on(Plain.read(&file, read, buf))).await
    }
}
