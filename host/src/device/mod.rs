//! How gets read the disk. Writes need no device: each log has a thread for them.

#[cfg(target_os = "linux")]
mod relay;
#[cfg(target_os = "linux")]
mod ring;

use std::io;
use std::sync::Arc;

pub use ragfs_core::DiskRead;

#[cfg(target_os = "linux")]
pub(crate) use self::relay::Relay;
#[cfg(target_os = "linux")]
pub use self::ring::Ring;
use crate::{AlignedBuf, DataFile};

/// A way to read the data file.
pub trait Device {
    /// Fills `buf[read.range]` from `read.offset`, as [`DataFile::read_at`] does.
    ///
    /// It owns the buffer meanwhile, so that a read can outlive a cancelled get.
    fn read(
        &self,
        file: &Arc<DataFile>,
        read: DiskRead,
        buf: AlignedBuf,
    ) -> impl Future<Output = (AlignedBuf, io::Result<()>)>;
}

/// Reads on the caller's thread, and so blocks it.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl Device for Plain {
    async fn read(
        &self,
        file: &Arc<DataFile>,
        read: DiskRead,
        buf: AlignedBuf,
    ) -> (AlignedBuf, io::Result<()>) {
        read_now(file, read, buf)
    }
}

/// Reads on other threads, which suits any async runtime: on a few that drive io_urings where the
/// kernel allows that, and otherwise on a pool.
#[derive(Clone, Copy, Debug)]
pub struct Threads;

impl Device for Threads {
    async fn read(
        &self,
        file: &Arc<DataFile>,
        read: DiskRead,
        buf: AlignedBuf,
    ) -> (AlignedBuf, io::Result<()>) {
        #[cfg(target_os = "linux")]
        if let Some(ring) = file.relay.ring_for(&read) {
            return ring.read(file, read, buf).await;
        }
        read_on_pool(file, read, buf).await
    }
}

/// A device that may not be available, with [`Threads`] in its stead.
impl<D: Device> Device for Option<D> {
    async fn read(
        &self,
        file: &Arc<DataFile>,
        read: DiskRead,
        buf: AlignedBuf,
    ) -> (AlignedBuf, io::Result<()>) {
        match self {
            Some(device) => device.read(file, read, buf).await,
            None => Threads.read(file, read, buf).await,
        }
    }
}

async fn read_on_pool(
    file: &Arc<DataFile>,
    read: DiskRead,
    buf: AlignedBuf,
) -> (AlignedBuf, io::Result<()>) {
    let file = file.clone();
    crate::unblock(move || read_now(&file, read, buf)).await
}

fn read_now(file: &DataFile, read: DiskRead, mut buf: AlignedBuf) -> (AlignedBuf, io::Result<()>) {
    let outcome = file.read_at(read.offset, &mut buf[read.range]);
    (buf, outcome)
}
