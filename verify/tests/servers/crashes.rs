//! `kill -9`, under load and at the worst moments.

use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use ragfs_verify::harness::{Client, Server, Shell, Site, value};
use rustix::process::Signal;

use crate::SMALL;

for_both_shells!(
    kills_lose_only_the_last_second,
    kills_of_a_wrapping_log_bring_nothing_back,
    a_deleted_key_stays_deleted,
);

const WRITERS: usize = 4;

/// One key, which one writer changes.
struct Key {
    name: String,
    next_version: u64,
    /// What it may hold: the last acknowledged change, then any that got no answer.
    allowed: Vec<Option<Vec<u8>>>,
    acknowledged: Instant,
}

impl Key {
    fn new(name: String) -> Self {
        Self { name, next_version: 0, allowed: vec![None], acknowledged: Instant::now() }
    }

    /// Returns false if the server has died.
    fn change(&mut self, client: &mut Client, len: Option<usize>) -> bool {
        self.next_version += 1;
        let new = len.map(|len| value(&format!("{} {}", self.name, self.next_version), len));
        let (method, body) = new.as_deref().map_or(("DELETE", &[][..]), |value| ("PUT", value));
        let response = client.try_request(method, &format!("/{}", self.name), body);
        if let Ok(response) = &response {
            assert!([201, 204].contains(&response.status), "{}", response.text());
            self.allowed.clear();
            self.acknowledged = Instant::now();
        }
        self.allowed.push(new);
        response.is_ok()
    }

    /// Returns whether the key had to be there.
    fn check(&mut self, client: &mut Client, kept_until: Option<Instant>) -> bool {
        let found = client.get(&self.name);
        assert!(found.is_none() || self.allowed.contains(&found), "{} is stale", self.name);
        let is_owed = matches!(self.allowed[..], [Some(_)])
            && kept_until.is_some_and(|time| self.acknowledged < time);
        assert!(found.is_some() || !is_owed, "{} is lost", self.name);
        // What is gone must not come back after a later restart either.
        self.allowed = vec![found];
        is_owed
    }
}

struct Load {
    keys_each: usize,
    max_len: usize,
    pause: Duration,
}

impl Load {
    fn write_until_killed(&self, addr: SocketAddr, keys: &mut [Key], seed: u64) {
        let (mut client, mut rng) = (Client::connect(addr), fastrand::Rng::with_seed(seed));
        loop {
            let key = &mut keys[rng.usize(..self.keys_each) >> rng.u32(..6)];
            let len = (rng.u8(..5) > 0).then(|| rng.usize(..self.max_len) >> rng.u32(..8));
            if !key.change(&mut client, len) {
                return;
            }
            thread::sleep(self.pause);
        }
    }

    /// Kills the server after each of `millis`, and counts the puts that had to outlive that.
    fn run(&self, site: &Site, millis: &[u64], must_keep: bool) -> (Server, usize) {
        let mut keys: Vec<_> =
            (0..WRITERS * self.keys_each).map(|n| Key::new(format!("key-{n}"))).collect();
        let (mut server, mut owed) = (site.start(), 0);
        for (round, &millis) in millis.iter().enumerate() {
            let killed = thread::scope(|scope| {
                let addr = server.data;
                for (writer, keys) in keys.chunks_mut(self.keys_each).enumerate() {
                    scope.spawn(move || {
                        self.write_until_killed(addr, keys, (round * WRITERS + writer) as u64)
                    });
                }
                thread::sleep(Duration::from_millis(millis));
                let killed = Instant::now();
                server.process.signal(Signal::KILL);
                killed
            });
            // Started while the old one may still be dying.
            server = site.start();
            assert!(server.log().contains("warm start after an unclean stop"), "{}", server.log());
            let kept_until = must_keep.then(|| killed - Duration::from_secs(1));
            let mut client = server.client();
            owed += keys
                .iter_mut()
                .map(|key| usize::from(key.check(&mut client, kept_until)))
                .sum::<usize>();
            assert_eq!(server.metric("ragfs_store_corruptions_total"), 0);
        }
        (server, owed)
    }
}

fn kills_lose_only_the_last_second(shell: Shell) {
    // Paced, so that nothing is evicted.
    let load = Load { keys_each: 1_000, max_len: 8_000, pause: Duration::from_micros(300) };
    let (_, owed) = load.run(&Site::new(shell, ""), &[1_500, 200, 1_300, 250, 1_700, 300], true);
    assert!(owed > 1_000, "only {owed} puts were old enough to check");
}

fn kills_of_a_wrapping_log_bring_nothing_back(shell: Shell) {
    let load = Load { keys_each: 100, max_len: 400_000, pause: Duration::ZERO };
    let millis: Vec<u64> = (0..15).map(|round| 200 + round * 13).collect();
    let (server, _) = load.run(&Site::new(shell, SMALL), &millis, false);
    assert!(server.metric("ragfs_store_appended_bytes_total") > 64 << 20);
    assert!(server.metric("ragfs_store_entries") > 0);
}

fn a_deleted_key_stays_deleted(shell: Shell) {
    let ends: [fn(Server); 3] = [Server::stop, drop, |server| {
        let mut client = server.client();
        (0..800).for_each(|n| client.put(&n.to_string(), [0; 100_000]));
    }];
    for end in ends {
        let site = Site::new(shell, SMALL);
        let server = site.start();
        server.client().put("a", "1");
        server.stop();
        let server = site.start();
        assert_eq!(server.client().get("a").unwrap(), b"1");
        server.client().delete("a");
        end(server);
        (0..2).for_each(|_| assert_eq!(site.start().client().get("a"), None));
    }
}
