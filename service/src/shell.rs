//! What the server needs from an async runtime.

use std::io;
use std::mem::MaybeUninit;
use std::net::TcpStream;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use futures_lite::FutureExt;
use ragfs_host::device::Device;
use socket2::SockRef;

/// Which worker a thread is.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// Counts from 0.
    pub index: usize,
    /// The number of workers.
    pub count: usize,
}

/// Sockets, tasks and timers for one thread. Nothing here needs to be `Send`.
///
/// All but `check` and `run` are called inside `run`.
pub trait Shell: 'static {
    /// The binary's name.
    const NAME: &'static str;

    /// A connection.
    type Stream: hyper::rt::Read + hyper::rt::Write + Unpin;
    /// How this shell's workers read the disk.
    type Device: Device;

    /// Says in one line why this shell can't run here, before anything is opened.
    fn check() -> Result<(), String> {
        Ok(())
    }

    /// Runs `worker` to its end on the calling thread, and drops the tasks that remain.
    fn run(placement: Placement, worker: impl Future<Output = ()>) -> io::Result<()>;

    /// Starts a task on this thread.
    fn spawn(task: impl Future<Output = ()> + 'static);

    /// Waits for that long.
    fn sleep(duration: Duration) -> impl Future<Output = ()>;

    /// Takes over an accepted socket, which is non-blocking.
    fn adopt(socket: TcpStream) -> io::Result<Self::Stream>;

    /// The socket under a connection.
    fn socket(stream: &Self::Stream) -> BorrowedFd<'_>;

    /// Makes this thread's device.
    fn device() -> io::Result<Self::Device>;
}

/// Whether the client has closed the connection, and all that it sent has been read.
pub(crate) fn has_hung_up<S: Shell>(stream: &S::Stream) -> bool {
    match SockRef::from(&S::socket(stream)).peek(&mut [MaybeUninit::uninit()]) {
        Ok(len) => len == 0,
        Err(error) => error.kind() != io::ErrorKind::WouldBlock,
    }
}

/// `None` if `work` takes over `time`. Work that needn't wait sets no timer.
pub(crate) async fn within<S: Shell, T>(
    time: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    let late = async {
        S::sleep(time).await;
        None
    };
    async { Some(work.await) }.or(late).await
}
