//! The only threads that enter an SDK.
//!
//! They also make and drop its client. That takes seconds, and Mooncake's first client blocks
//! the stop signals in the thread that makes it: the main thread must go on getting those.

use std::io;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use async_channel::{Receiver, Sender};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::exit::Presence;
use super::{Result, Sdk};
use crate::ProviderError;

/// The client, once there is one. Only the threads hold it, so the last to end drops it.
pub(super) type Client = OnceLock<Arc<dyn Sdk>>;

/// About what it takes to wake a caller, and for that to call again.
const LINGER: Duration = Duration::from_micros(60);

type Job = Box<dyn FnOnce(&Client) + Send>;

/// Dropping it lets the threads end.
pub(super) struct Pool {
    jobs: Sender<Job>,
    /// Nothing is sent. It closes when the last thread ends.
    ended: Receiver<()>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Pool {
    pub fn start(name: &str, threads: usize) -> io::Result<Self> {
        let (jobs, queue) = async_channel::bounded::<Job>(4 * threads);
        let ((running, ended), client) = (async_channel::bounded(1), Arc::new(Client::new()));
        let spawn = |client: Arc<Client>| {
            let (queue, running, presence) = (queue.clone(), running.clone(), Presence::new());
            thread::Builder::new().name(format!("ragfs-{name}")).spawn(move || {
                while let Some(job) = next(&queue) {
                    job(&client);
                }
                drop(client);
                drop((presence, running));
            })
        };
        let threads = std::iter::repeat_n(client, threads).map(spawn).collect::<io::Result<_>>()?;
        Ok(Self { jobs, ended, threads: Mutex::new(threads) })
    }

    /// Runs `work`, which owns all that it touches, unless this is cancelled before its turn.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let job = move |client: &Client| {
            if !reply.is_closed() {
                _ = reply.send(work(client));
            }
        };
        self.jobs.send(Box::new(job)).await.map_err(|_| ProviderError::Closed)?;
        outcome.await.unwrap_or(Err(ProviderError::Closed))
    }

    /// Takes no more work, and waits for the threads.
    pub async fn stop(&self) {
        self.jobs.close();
        _ = self.ended.recv().await;
        self.threads.lock().drain(..).for_each(|thread| _ = thread.join());
    }
}

/// Waking a thread costs a fifth of a small hit, so one that has just worked looks for more first.
fn next(queue: &Receiver<Job>) -> Option<Job> {
    let began = Instant::now();
    while began.elapsed() < LINGER {
        match queue.try_recv() {
            Ok(job) => return Some(job),
            Err(_) => thread::yield_now(),
        }
    }
    queue.recv_blocking().ok()
}
