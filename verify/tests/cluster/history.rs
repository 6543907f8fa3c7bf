//! Clients that write and read through any node, and check every read against what was acknowledged.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use ragfs_verify::harness::{Client, Response, eventually};

const KEYS: usize = 48;
const WRITERS: usize = 4;

/// The writes of one key, numbered from 1. Only one is being waited for at a time.
#[derive(Default)]
struct Writes {
    /// For each, whether it has been answered as done.
    is_acknowledged: Vec<bool>,
    last_acknowledged: usize,
}

pub struct History {
    nodes: Vec<SocketAddr>,
    keys: Vec<Mutex<Writes>>,
    hits: AtomicU64,
    is_over: AtomicBool,
}

impl History {
    /// Runs `faults` while the clients work on these data addresses.
    pub fn during(nodes: Vec<SocketAddr>, faults: impl FnOnce(&Self)) {
        let keys = (0..KEYS).map(|_| Mutex::default()).collect();
        let history = &Self { nodes, keys, hits: 0.into(), is_over: false.into() };
        thread::scope(|scope| {
            for client in 0..WRITERS {
                scope.spawn(move || history.repeat(client, |rng| history.write(client, rng)));
            }
            // A reader for each node, so that one is always waiting at a paused node's door.
            for (at, &node) in history.nodes.iter().enumerate() {
                scope.spawn(move || history.repeat(WRITERS + at, |rng| history.read(node, rng)));
            }
            let outcome =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| faults(history)));
            history.is_over.store(true, SeqCst);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
    }

    /// Waits until every key has taken a new write, and reads hit.
    pub fn wait_for_progress(&self) {
        let begun = Vec::from_iter(self.keys.iter().map(|key| key.lock().is_acknowledged.len()));
        eventually("every key takes a write", || {
            self.keys.iter().zip(&begun).all(|(key, &begun)| key.lock().last_acknowledged > begun)
        });
        let hits = self.hits.load(SeqCst);
        eventually("reads hit", || self.hits.load(SeqCst) > hits + 100);
    }

    fn repeat(&self, seed: usize, step: impl Fn(&mut fastrand::Rng)) {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        while !self.is_over.load(SeqCst) {
            step(&mut rng);
            thread::sleep(Duration::from_millis(4));
        }
    }

    fn write(&self, writer: usize, rng: &mut fastrand::Rng) {
        let key = rng.usize(..KEYS / WRITERS) * WRITERS + writer;
        let number = {
            let mut writes = self.keys[key].lock();
            writes.is_acknowledged.push(false);
            writes.is_acknowledged.len()
        };
        let method = if rng.u8(..8) == 0 { "DELETE" } else { "PUT" };
        let node = self.nodes[rng.usize(..self.nodes.len())];
        let response = request(node, method, key, format!("{key} {number}").as_bytes());
        if response.is_some_and(|response| matches!(response.status, 201 | 204)) {
            let mut writes = self.keys[key].lock();
            (writes.is_acknowledged[number - 1], writes.last_acknowledged) = (true, number);
        }
    }

    fn read(&self, node: SocketAddr, rng: &mut fastrand::Rng) {
        let key = rng.usize(..KEYS);
        let floor = self.keys[key].lock().last_acknowledged;
        let Some(hit) = request(node, "GET", key, &[]).filter(|response| response.status == 200)
        else {
            return;
        };
        let number: usize = hit.text().strip_prefix(&format!("{key} ")).unwrap().parse().unwrap();
        // A write that its client gave up on may take effect at any later time.
        let was_superseded = number < floor && self.keys[key].lock().is_acknowledged[number - 1];
        assert!(!was_superseded, "{node} gave write {number} of key {key}, after write {floor}");
        self.hits.fetch_add(1, SeqCst);
    }
}

fn request(node: SocketAddr, method: &str, key: usize, body: &[u8]) -> Option<Response> {
    let ask = |node| {
        let mut client = Client::try_connect(node, Duration::from_millis(300)).ok()?;
        client.try_request(method, &format!("/history-{key}"), body).ok()
    };
    let response = ask(node)?;
    response.redirect().map(|(owner, _)| owner).map_or(Some(response), ask)
}
