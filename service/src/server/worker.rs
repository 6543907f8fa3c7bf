//! The worker threads. Each serves its own connections, and any key.

use std::io;
use std::net::TcpStream;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use async_channel::{Receiver, Sender};
use futures_lite::FutureExt;

use super::Node;
use super::accept::{Port, StopSignal};
use super::watch::{TICK, Watcher};
use crate::budget::{Budget, Permit};
use crate::engine::Engine;
use crate::metrics::Tally;
use crate::resp::{self, Caller, Links};
use crate::telemetry::Spans;
use crate::{Placement, Shell, http};

/// A runtime that hasn't started by then never will.
const START_DEADLINE: Duration = Duration::from_secs(10);
/// How long open requests get to finish after a stop.
const DRAIN_DEADLINE: Duration = Duration::from_secs(10);

/// A connection on its way to a worker.
struct Handover {
    port: Port,
    socket: TcpStream,
    /// Its place in the port's limit, and in the worker's load.
    _permits: [Permit; 2],
}

struct Handle {
    inbox: Sender<Handover>,
    load: Arc<Budget>,
    thread: JoinHandle<()>,
}

/// The main thread's hold on the workers.
pub(super) struct Workers(Vec<Handle>);

impl Workers {
    /// Returns once all of them are serving.
    pub fn start<S: Shell>(node: &Arc<Node>, stop: &StopSignal) -> io::Result<Self> {
        let count = node.tallies.len();
        let (report, reports) = mpsc::channel();
        let mut handles = Vec::new();
        for index in 0..count {
            let (inbox, handovers) = async_channel::unbounded();
            let (node, report, stop) = (node.clone(), report.clone(), stop.on_drop()?);
            let thread =
                thread::Builder::new().name(format!("ragfs-worker-{index}")).spawn(move || {
                    let _stop = stop;
                    let worker = async {
                        match Worker::<S>::new(node, index) {
                            Ok(worker) if report.send(Ok(())).is_ok() => {
                                worker.serve(handovers).await
                            }
                            outcome => _ = report.send(outcome.map(drop)),
                        }
                    };
                    if let Err(error) = S::run(Placement { index, count }, worker) {
                        _ = report.send(Err(error));
                    }
                })?;
            handles.push(Handle { inbox, load: Budget::new(usize::MAX).into(), thread });
        }
        drop(report);
        (0..count)
            .try_for_each(|_| reports.recv_timeout(START_DEADLINE).map_err(io::Error::other)?)?;
        Ok(Self(handles))
    }

    /// Gives the connection to the worker that has the fewest.
    pub fn hand_over(&self, port: Port, socket: TcpStream, permit: Permit) {
        let Some(worker) = self.0.iter().min_by_key(|worker| worker.load.used()) else { return };
        if let Some(load) = Budget::try_take(worker.load.clone(), 1) {
            // This fails only if the worker has died, which stops the server.
            _ = worker.inbox.try_send(Handover { port, socket, _permits: [permit, load] });
        }
    }

    /// Lets open requests finish, and waits for the workers to end.
    pub fn drain(self) -> io::Result<()> {
        let threads: Vec<_> = self.0.into_iter().map(|handle| handle.thread).collect();
        match threads.into_iter().filter_map(|thread| thread.join().err()).count() {
            0 => Ok(()),
            _ => Err(io::Error::other("a worker has panicked")),
        }
    }
}

/// What the connections of one thread share.
pub(crate) struct Worker<S: Shell> {
    pub node: Arc<Node>,
    pub store: Engine<S::Device>,
    pub links: Links<S>,
    pub index: usize,
    watcher: Watcher,
}

impl<S: Shell> Worker<S> {
    pub(super) fn new(node: Arc<Node>, index: usize) -> io::Result<Rc<Self>> {
        let store = node.store.with_device(S::device()?);
        let links = Links::default();
        Ok(Rc::new(Self { watcher: Watcher::new(node.body_timeout), node, store, links, index }))
    }

    /// Whether the thread has just been held up, as by a pause. A client may then have given up on
    /// a write that is only read now, and sent a newer one.
    pub fn is_catching_up(&self, now: Instant) -> bool {
        self.watcher.is_catching_up(now)
    }

    pub fn tally(&self) -> &Tally {
        &self.node.tallies[self.index]
    }

    pub fn spans(&self) -> Option<&Spans> {
        self.node.spans.get(self.index)
    }

    async fn serve(self: Rc<Self>, handovers: Receiver<Handover>) {
        let serve = async {
            while let Ok(handover) = handovers.recv().await {
                S::spawn(self.clone().serve_connection(handover));
            }
            self.watcher.drain();
            let deadline = Instant::now() + DRAIN_DEADLINE;
            // Each connection's task has a reference.
            while Rc::strong_count(&self) > 1 && Instant::now() < deadline {
                S::sleep(Duration::from_millis(2)).await;
            }
        };
        let watch = async {
            loop {
                S::sleep(TICK).await;
                self.watcher.tick();
            }
        };
        serve.or(watch).await;
    }

    async fn serve_connection(self: Rc<Self>, handover: Handover) {
        let Handover { port, socket, _permits } = handover;
        let (Ok(local), Ok(stream)) = (socket.local_addr(), S::adopt(socket)) else { return };
        let watch = self.watcher.watch();
        match port {
            Port::Data => http::serve_data(&self, stream, &watch).await,
            Port::Files => http::serve_files::<S>(&self.node, stream, &watch).await,
            Port::Resp => resp::serve(&self, stream, &watch, Caller::Client).await,
            Port::Control => http::serve_control::<S>(&self.node, local.ip(), stream, &watch).await,
        }
    }
}
