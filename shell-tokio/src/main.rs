//! `ragfs`: the server on tokio, with one single-threaded runtime for each worker.

#[cfg(target_os = "linux")]
mod ring;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::ExitCode;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use ragfs_service::{Placement, Shell};
use tokio::net::TcpStream;
use tokio::runtime::Builder;
use tokio::task::{LocalSet, spawn_local};

struct Tokio;

impl Shell for Tokio {
    const NAME: &'static str = "ragfs";

    type Stream = TokioIo<TcpStream>;
    #[cfg(target_os = "linux")]
    type Device = Option<ragfs_host::device::Ring>;
    #[cfg(not(target_os = "linux"))]
    type Device = ragfs_host::device::Threads;

    fn run(_: Placement, worker: impl Future<Output = ()>) -> io::Result<()> {
        let runtime = Builder::new_current_thread().enable_io().enable_time().build()?;
        LocalSet::new().block_on(&runtime, worker);
        Ok(())
    }

    fn spawn(task: impl Future<Output = ()> + 'static) {
        spawn_local(task);
    }

    fn sleep(duration: Duration) -> impl Future<Output = ()> {
        tokio::time::sleep(duration)
    }

    fn adopt(socket: std::net::TcpStream) -> io::Result<Self::Stream> {
        TcpStream::from_std(socket).map(TokioIo::new)
    }

    fn socket(stream: &Self::Stream) -> BorrowedFd<'_> {
        stream.inner().as_fd()
    }

    fn device() -> io::Result<Self::Device> {
        #[cfg(target_os = "linux")]
        return Ok(ring::start());
        #[cfg(not(target_os = "linux"))]
        return Ok(ragfs_host::device::Threads);
    }
}

fn main() -> ExitCode {
    ragfs_service::main::<Tokio>()
}
