//! Clients on all ports that share their keys and files, while the server is killed at random.
//! `RAGFS_TEST_KILLS` gives the number of kills.

use std::io::ErrorKind;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use ragfs_verify::harness::{Client, Process, Server, Shell};
use ragfs_verify::history::{History, Mix, Session};
use rustix::process::Signal;

use crate::resp::{NO_RAM, PORT};
use crate::{SMALL, eventually, files, setting};

for_both_shells!(histories_are_linearizable_through_kills);

/// Three sessions on the data port, and three on the RESP port.
pub fn sessions(server: &Server) -> impl Iterator<Item = Session> {
    (0..3).flat_map(|_| [Session::Http(server.client()), Session::Resp(server.resp_client())])
}

/// Has them all take that many steps at once.
pub fn play(server: &Server, history: &History, mix: Mix, steps: usize) {
    thread::scope(|scope| {
        for (mut session, seed) in sessions(server).zip(history.hits()..) {
            scope.spawn(move || session.play(history, mix, seed, steps).unwrap());
        }
    });
}

fn histories_are_linearizable_through_kills(shell: Shell) {
    let site = files::site(shell, "", &[]);
    let (history, of_files) = (&History::new(512), &History::new(8));
    let mix = Mix { max_len: 1 << 20, has_expiry: true };
    let (mut rng, mut survivors, mut appended) = (fastrand::Rng::with_seed(shell as u64), 0, 0);
    for _ in 0..setting("RAGFS_TEST_KILLS", 10) {
        site.configure(&format!("{SMALL}{PORT}{}", if rng.bool() { NO_RAM } else { "" }));
        let server = files::start(&site);
        let to_files = || Session::Files(Client::connect(server.files.unwrap()));
        to_files().read_all(of_files);
        survivors += Session::Http(server.client()).read_all(history);
        thread::scope(|scope| {
            let file_mix = Mix { max_len: 20_000, has_expiry: false };
            let on_files = (0..3).map(|_| (to_files(), of_files, file_mix));
            let on_keys = sessions(&server).map(|session| (session, history, mix));
            for (mut session, history, mix) in on_keys.chain(on_files) {
                let seed = rng.u64(..);
                scope.spawn(move || {
                    let end = session.play(history, mix, seed, usize::MAX).unwrap_err();
                    assert_ne!(end.kind(), ErrorKind::WouldBlock, "the server hangs");
                });
            }
            let server = Doomed(&server);
            let enough = history.hits() + rng.u64(500..3_000);
            eventually("reads hit", || history.hits() > enough);
            appended = server.0.metric("ragfs_store_appended_bytes_total");
            thread::sleep(Duration::from_micros(rng.u64(..20_000)));
        });
        if rng.bool() {
            let _recovering = Process::spawn(site.command().stderr(Stdio::null()));
            thread::sleep(Duration::from_micros(rng.u64(..40_000)));
        }
        history.check();
        of_files.check();
    }
    assert!(of_files.hits() > 0 && history.failures() + of_files.failures() == 0);
    assert!(survivors > 100 && appended > 64 << 20, "{survivors} survivors, {appended} bytes");
}

/// Kills the server at the end of a scope, and so ends its clients even after a panic.
struct Doomed<'a>(&'a Server);

impl Drop for Doomed<'_> {
    fn drop(&mut self) {
        self.0.process.signal(Signal::KILL);
    }
}
