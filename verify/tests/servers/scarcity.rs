//! Servers with no descriptor to spare, and with little more memory than their budget.

use std::thread;

use ragfs_verify::harness::{Client, RespClient, Server, Shell, Site};
use ragfs_verify::history::{History, Mix, Op, Session};
use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

use crate::histories::sessions;
use crate::resp::{NO_RAM, PORT};
use crate::{eventually, files};

for_both_shells!(
    with_no_descriptor_left_it_serves_its_clients_and_new_ones_wait,
    with_too_few_descriptors_a_start_is_refused_and_loses_nothing,
    it_lives_under_a_memory_cap_just_above_its_budget,
);

const MIX: Mix = Mix { max_len: 1 << 20, has_expiry: false };
const MIB: usize = 1 << 20;

fn with_no_descriptor_left_it_serves_its_clients_and_new_ones_wait(shell: Shell) {
    let config = format!("{NO_RAM}server.listen_resp_addr = '127.0.0.1:0'");
    let (site, history) = (files::site(shell, &config, &[("d/f", "old")]), History::new(128));
    let server = files::start(&site);
    let limit = |current| {
        let limit = Rlimit { current, ..getrlimit(Resource::Nofile) };
        prlimit(Some(server.process.pid()), Resource::Nofile, limit).unwrap();
    };
    let (mut early, mut to_files) =
        (Vec::from_iter(sessions(&server)), Client::connect(server.files.unwrap()));
    let mut ask = |method, target: &str, body: &[u8]| {
        to_files.request(method, &format!("/v1/{target}"), body)
    };
    eventually("it is cached", || {
        ask("GET", "file?path=d/f", &[]).header("cache-status") == Some("ragfs; hit")
    });
    let mut exhaust = || {
        limit(Some(server.process.descriptors() + 10));
        let warnings = || server.log().matches("Too many open files").count();
        let (before, crowd) = (warnings(), Vec::from_iter((0..40).map(|_| server.client())));
        eventually("it has run out", || warnings() > before);
        early.iter_mut().for_each(|session| session.play(&history, MIX, 1, 100).unwrap());
        crowd
    };

    let mut crowd = exhaust();
    std::fs::write(files::root(&site).join("d/f"), "edited").unwrap();
    for (method, target) in [
        ("GET", "file?path=d/f"),
        ("GET", "list?path=d"),
        ("GET", "grep?path=/&pattern=e"),
        ("PUT", "file?path=d/f"),
    ] {
        let failure = ask(method, target, &[]);
        assert!(failure.status == 502 && failure.text().contains("open files"), "{failure:?}");
    }
    let mut last = crowd.pop().unwrap();
    last.send(&Client::encode("PUT", "/waited", b"for its turn")).unwrap();
    drop(crowd);
    assert_eq!(last.receive().unwrap().status, 201);
    eventually("the crowd has gone", || server.metric("ragfs_connections") == 8);
    assert_eq!(ask("GET", "file?path=d/f", &[]).text(), "edited");

    let _crowd = exhaust();
    let kept = early[0].read_all(&history);
    server.stop();
    assert_eq!(Session::Http(site.start().client()).read_all(&history), kept);
    history.check();
    assert!(kept > 0 && history.failures() == 0);
}

fn with_too_few_descriptors_a_start_is_refused_and_loses_nothing(shell: Shell) {
    let site = files::site(shell, "server.listen_resp_addr = '127.0.0.1:0'", &[]);
    let server = site.start();
    server.client().put("k", "kept");
    server.stop();
    let start = |limit| {
        let mut command = site.command_under(&["prlimit", &format!("--nofile={limit}")]);
        let started = Server::start(command.args(["--root", "root"]));
        let is_clear = |said: &String| said.contains("open files") && !said.contains("panicked");
        started.inspect_err(|said| assert!(is_clear(said), "with {limit}: {said}")).ok()
    };
    // The loader needs one beside the standard three.
    (4..200).find_map(start).unwrap().stop();
    assert_eq!(site.start().client().get("k").unwrap(), b"kept");
}

/// The cap is `RLIMIT_DATA`, which counts all that is allocated, touched or not.
fn it_lives_under_a_memory_cap_just_above_its_budget(shell: Shell) {
    let config = "storage.memory_capacity = '64 MiB'
        server.request_limits = { max_body_bytes = '4 MiB', max_inflight_body_bytes = '8 MiB' }";
    // As the docs have it: the store, the process, two threads, and uploads and downloads.
    let budget = (64 + 10 + 2 * 3 + 2 * 8) * MIB;
    // For the threads' stacks, which are hardly touched, or else this build's code.
    let cap = budget + 20 * MIB;
    let site = Site::new(shell, &format!("{PORT}{config}"));
    let limit = format!("--data={cap}");
    let start = || Server::start(&mut site.command_under(&["prlimit", &limit])).unwrap();
    let (mut server, history) = (start(), History::new(96));

    let mut client = server.resp_client();
    for batch in 0..40 {
        let set = |n| RespClient::encode(&["SET", &format!("{batch} {n}"), "sixteen bytes..."]);
        client.send(&(0..5_000).flat_map(set).collect::<Vec<_>>()).unwrap();
        (0..5_000).for_each(|_| assert_eq!(client.line().unwrap(), b"+OK\r\n"));
    }
    // Far more at once than the limits let in.
    thread::scope(|scope| {
        for (client, is_resp) in (0..12).zip([false, true].into_iter().cycle()) {
            let (server, history) = (&server, &history);
            scope.spawn(move || {
                for key in (0..8).map(|n| 8 * client + n) {
                    let mut session = match is_resp {
                        true => Session::Resp(server.resp_client()),
                        false => Session::Http(server.client()),
                    };
                    for op in [Op::Put((1 + key % 4) * MIB, None), Op::Get] {
                        // A refused upload may lose its connection, but no client the server.
                        _ = session.run(history, &[(key, op)]);
                    }
                }
            });
        }
    });
    assert_eq!(server.process.status(), None, "{}", server.log());
    assert!(history.hits() > 0);
    history.check();
    let peak = server.process.peak_memory();
    assert!(peak < cap as u64, "{peak}");
    drop(server);
    assert!(Session::Http(start().client()).read_all(&history) > 0);
    history.check();
}
