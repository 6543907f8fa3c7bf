//! Clients that write and read through any node, and whose history must be linearizable.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use ragfs_verify::harness::{Client, Response, eventually};
use ragfs_verify::history::{History, Outcome};

const KEYS: usize = 48;
const WRITERS: usize = 4;

pub struct Clients {
    nodes: Vec<SocketAddr>,
    history: History,
    is_over: AtomicBool,
}

impl Clients {
    /// Runs `faults` while the clients work on these data addresses.
    pub fn during(nodes: Vec<SocketAddr>, faults: impl FnOnce(&Self)) {
        let clients = &Self { nodes, history: History::new(KEYS), is_over: false.into() };
        thread::scope(|scope| {
            for client in 0..WRITERS {
                scope.spawn(move || clients.repeat(client, |rng| clients.write(client, rng)));
            }
            // A reader for each node, so that one is always waiting at a paused node's door.
            for (at, &node) in clients.nodes.iter().enumerate() {
                scope.spawn(move || clients.repeat(WRITERS + at, |rng| clients.read(node, rng)));
            }
            let outcome =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| faults(clients)));
            clients.is_over.store(true, SeqCst);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
        clients.history.check();
    }

    /// Waits until every key has taken a new write, and reads hit.
    pub fn wait_for_progress(&self) {
        let began = self.history.now();
        eventually("every key takes a write", || self.history.all_were_written_since(began));
        let hits = self.history.hits();
        eventually("reads hit", || self.history.hits() > hits + 100);
    }

    fn repeat(&self, seed: usize, step: impl Fn(&mut fastrand::Rng)) {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        while !self.is_over.load(SeqCst) {
            step(&mut rng);
            thread::sleep(Duration::from_millis(4));
        }
    }

    /// A key has one writer, as a write that is redirected may have been made at both nodes.
    fn write(&self, writer: usize, rng: &mut fastrand::Rng) {
        let key = rng.usize(..KEYS / WRITERS) * WRITERS + writer;
        let (method, write) = match rng.u8(..8) {
            0 => ("DELETE", self.history.begin_delete(key)),
            _ => ("PUT", self.history.begin_put(key, 20, None)),
        };
        let node = self.nodes[rng.usize(..self.nodes.len())];
        let response = request(node, method, key, &write.value);
        if response.is_some_and(|response| matches!(response.status, 201 | 204)) {
            self.history.end(write, Outcome::Done);
        }
    }

    fn read(&self, node: SocketAddr, rng: &mut fastrand::Rng) {
        let (key, began) = (rng.usize(..KEYS), self.history.now());
        if let Some(Response { status: 200, body, .. }) = request(node, "GET", key, &[]) {
            self.history.hit(key, began, &body);
        }
    }
}

fn request(node: SocketAddr, method: &str, key: usize, body: &[u8]) -> Option<Response> {
    let ask = |node| {
        let mut client = Client::try_connect(node, Duration::from_millis(300)).ok()?;
        client.try_request(method, &format!("/{}", History::name(key)), body).ok()
    };
    let response = ask(node)?;
    response.redirect().map(|(owner, _)| owner).map_or(Some(response), ask)
}
