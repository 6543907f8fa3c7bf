//! The request limits, and clients that are slow, idle or endless.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::{fs, thread};

use ragfs_verify::harness::{Client, Server, Shell, Site, value};

use crate::{SMALL, eventually, files};

for_both_shells!(
    concurrent_requests_are_limited_over_all_threads,
    uploads_reserve_their_size,
    a_stalled_upload_times_out,
    connections_are_limited,
    endless_headers_are_cut_off,
    a_request_that_cannot_be_parsed_is_told_why,
    the_control_port_has_its_own_limit_on_connections,
    paths_and_searches_are_served_up_to_their_limits,
    searches_in_turn_keep_the_memory_of_one,
    a_large_result_is_bounded_as_json_and_holds_up_no_other_reply,
    a_tree_that_renames_have_made_too_deep_is_not_removed,
    slow_readers_hold_bounded_memory_and_are_dropped,
    a_slow_but_steady_reader_gets_all_of_its_reply,
    no_thread_hoards_the_memory_of_large_values,
);

fn site(shell: Shell, limits: &str) -> Site {
    Site::new(shell, &format!("{SMALL}server.threads = 3\n[server.request_limits]\n{limits}"))
}

/// An upload that has sent its headers and no more.
fn stalled(server: &Server, header: &str) -> Client {
    let mut client = server.client();
    client.send(format!("PUT /stalled HTTP/1.1\r\n{header}\r\n\r\n").as_bytes()).unwrap();
    client
}

fn refusal(server: &Server, method: &str, len: usize) -> (u16, String) {
    let response = server.client().request(method, "/k", &vec![0; len]);
    (response.status, response.text())
}

fn concurrent_requests_are_limited_over_all_threads(shell: Shell) {
    let site = site(shell, "max_concurrent_requests = 4");
    let server = site.start();
    server.client().put("k", "value");
    let mut held: Vec<_> = (0..4).map(|_| stalled(&server, "content-length: 1")).collect();
    eventually("all four are in", || server.metric("ragfs_requests_in_progress") == 4);
    for method in ["GET", "PUT", "DELETE"] {
        let (status, text) = refusal(&server, method, 0);
        assert!(status == 429 && text.contains("max_concurrent_requests"), "{text}");
    }
    held.pop();
    eventually("a cancelled request is released", || {
        refusal(&server, "GET", 0) == (200, "value".into())
    });
}

fn uploads_reserve_their_size(shell: Shell) {
    let site = site(shell, "max_body_bytes = 1000\nmax_inflight_body_bytes = 1900");
    let server = site.start();
    let _declared = stalled(&server, "content-length: 600");
    let mut chunked = stalled(&server, "transfer-encoding: chunked");
    eventually("both are in", || server.metric("ragfs_upload_bytes") == 1600);
    let (status, text) = refusal(&server, "PUT", 301);
    assert!(status == 429 && text.contains("max_inflight_body_bytes"), "{text}");
    server.client().put("k", [0; 300]);

    chunked.send(format!("3e9\r\n{}\r\n0\r\n\r\n", "x".repeat(1001)).as_bytes()).unwrap();
    assert_eq!(chunked.receive().unwrap().status, 413);
    server.client().put("k", [0; 1000]);
    assert_eq!(server.client().get("stalled"), None);
}

fn a_stalled_upload_times_out(shell: Shell) {
    let site = site(shell, "body_timeout_ms = 100");
    let server = site.start();
    let response = stalled(&server, "content-length: 5").receive().unwrap();
    assert!(response.status == 408 && response.text().contains("body_timeout_ms"));
    assert_eq!((server.metric("ragfs_upload_bytes"), server.client().get("stalled")), (0, None));
}

fn connections_are_limited(shell: Shell) {
    let site = site(shell, "max_connections = 300");
    let server = site.start();
    let before = server.process.peak_memory();
    let mut idle: Vec<_> = (0..300).map(|_| server.client()).collect();
    let response = server.client().receive().unwrap();
    assert!(response.status == 429 && response.text().ends_with("max_connections are in use"));
    assert!(idle.iter_mut().all(|client| client.get("k").is_none()));
    assert!(server.process.peak_memory() - before < 300 * (64 << 10));
    idle.pop();
    eventually("there is room", || server.metric("ragfs_connections") == 299);
    assert_eq!(server.client().get("k"), None);
}

fn endless_headers_are_cut_off(shell: Shell) {
    let site = site(shell, "");
    let server = site.start();
    let before = server.process.peak_memory();
    let mut client = server.client();
    client.send(b"GET /k HTTP/1.1\r\nendless: ").unwrap();
    _ = client.send(&vec![b'x'; 32 << 20]);
    assert_eq!(client.receive().unwrap().status, 431);
    assert!(server.process.peak_memory() - before < 8 << 20);
}

fn a_request_that_cannot_be_parsed_is_told_why(shell: Shell) {
    let site = files::site(shell, "", &[]);
    let server = files::start(&site);
    let with = |headers: String| format!("GET /k HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n");
    let ports = [server.data, server.ctrl, server.files.unwrap()];
    for (port, start) in ports.into_iter().zip(["4", "4", r#"{"error":"bad_request""#]) {
        for (request, status, cause) in [
            ("G\0T / HTTP/1.1\r\n\r\n".into(), 400, "invalid HTTP method"),
            (with("content-length: many\r\n".into()), 400, "invalid content-length"),
            (with("a: b\r\n".repeat(100)), 431, "100 headers"),
            (with(format!("a: {}\r\n", "b".repeat(100_000))), 431, "32 KiB"),
        ] {
            let (first, mut second) = (Client::connect(port), Client::connect(port));
            let at_the_limits = "a: b\r\n".repeat(98) + &format!("c: {}\r\n", "d".repeat(32_000));
            second.send(with(at_the_limits).as_bytes()).unwrap();
            assert_eq!(second.receive().unwrap().status, 404);
            for mut client in [first, second] {
                client.send(request.as_bytes()).unwrap();
                let (refusal, end) = (client.receive().unwrap(), client.receive());
                assert!(refusal.status == status && end.is_err(), "{refusal:?}");
                let text = refusal.text();
                assert!(text.starts_with(start) && text.contains(cause), "{text}");
            }
        }
    }
}

fn the_control_port_has_its_own_limit_on_connections(shell: Shell) {
    let site = site(shell, "");
    let server = site.start();
    let _idle = Vec::from_iter((0..256).map(|_| Client::connect(server.ctrl)));
    assert_eq!(Client::connect(server.ctrl).receive().unwrap().status, 429);
    assert_eq!(server.client().get("k"), None);
}

fn ask_files(server: &Server, method: &str, target: &str) -> (u16, String) {
    let response =
        Client::connect(server.files.unwrap()).request(method, &format!("/v1/{target}"), &[]);
    (response.status, response.text())
}

fn paths_and_searches_are_served_up_to_their_limits(shell: Shell) {
    let site = files::site(shell, "", &[("lines", &"line\n".repeat(300))]);
    let server = files::start(&site);
    let longest = format!("/{}", "n".repeat(255)).repeat(16);
    let pattern = "p".repeat(8192);
    for (method, at_the_limit, more, cause) in [
        ("PUT", format!("file?path={longest}"), "n", "over 4096 bytes"),
        ("PUT", format!("file?path={}", "/d".repeat(256)), "/d", "over 256 levels"),
        ("GET", format!("glob?path=/&pattern={pattern}"), "p", "over 8192 bytes"),
        ("GET", format!("grep?path=/&pattern={pattern}"), "p", "over 8192 bytes"),
        ("GET", "grep?path=/&pattern=l&after_context=1000".into(), "1", "over 1000 lines"),
    ] {
        let (status, text) = ask_files(&server, method, &at_the_limit);
        assert!([200, 201].contains(&status), "{text}");
        let (status, text) = ask_files(&server, method, &(at_the_limit + more));
        assert!(status == 400 && text.contains(cause), "{text}");
    }
    assert_eq!(ask_files(&server, "DELETE", "file?path=d&recursive=true").0, 204);
}

fn a_large_result_is_bounded_as_json_and_holds_up_no_other_reply(shell: Shell) {
    let lines = |filler: &str| format!("a{}\n", filler.repeat(9_999)).repeat(90);
    let site = files::site(shell, "", &[("plain", &lines("b")), ("escaped", &lines("\u{1}"))]);
    let server = files::start(&site);
    let grep = |name| format!("grep?path={name}&pattern=a&before_context=90&after_context=90");
    let (status, text) = ask_files(&server, "GET", &grep("escaped"));
    assert!(status == 413 && text.contains("256 MiB as JSON"), "{status}");

    let mut slow = std::net::TcpStream::connect(server.files.unwrap()).unwrap();
    let request = format!("GET /v1/{} HTTP/1.1\r\nhost: localhost\r\n\r\n", grep("plain"));
    std::io::Write::write_all(&mut slow, request.as_bytes()).unwrap();
    assert_eq!(slow.peek(&mut [0]).unwrap(), 1);
    assert_eq!(ask_files(&server, "GET", "file?path=plain").0, 200);
}

fn searches_in_turn_keep_the_memory_of_one(shell: Shell) {
    let site = files::site(shell, "", &[]);
    (0..20)
        .for_each(|n| fs::write(files::root(&site).join(n.to_string()), [b'x'; 100_000]).unwrap());
    let server = files::start(&site);
    let grep = || assert_eq!(ask_files(&server, "GET", "grep?path=/&pattern=y").0, 200);
    // By now every part of the store has been used.
    (0..500).for_each(|n| server.client().put(&n.to_string(), [0; 60_000]));
    (0..3).for_each(|_| grep());
    let before = server.process.memory();
    for _ in 0..10 {
        // These keep many of the threads that write files alive.
        thread::scope(|scope| {
            (0..12).for_each(|_| _ = scope.spawn(|| ask_files(&server, "PUT", "file?path=f")));
        });
        (0..3).for_each(|_| grep());
    }
    let grown = server.process.memory().saturating_sub(before);
    assert!(grown < 6 << 20, "{grown}");
}

fn a_tree_that_renames_have_made_too_deep_is_not_removed(shell: Shell) {
    let (deep, file) = ("/d".repeat(200), |top| format!("{top}{}/f", "/d".repeat(199)));
    let site = files::site(shell, "", &[(&file("a"), ""), (&file("b"), "")]);
    let server = files::start(&site);
    assert_eq!(ask_files(&server, "POST", &format!("rename?path=b&to=a{deep}")).0, 204);
    let (status, text) = ask_files(&server, "DELETE", "file?path=a&recursive=true");
    assert!(status == 413 && text.contains("over 256 levels"), "{text}");
    assert_eq!(ask_files(&server, "GET", &format!("file?path={}", file("a"))).0, 200);
    assert_eq!(ask_files(&server, "POST", &format!("rename?path=a{deep}&to=b")).0, 204);
    assert_eq!(ask_files(&server, "DELETE", "file?path=a&recursive=true").0, 204);
}

fn slow_readers_hold_bounded_memory_and_are_dropped(shell: Shell) {
    let site = Site::new(
        shell,
        "server.request_limits.body_timeout_ms = 3000\nstorage.memory_capacity = '16 MiB'",
    );
    let server = site.start();
    let large = value("large", 16 << 20);
    let mut client = server.client();
    client.put("large", &large);
    client.put("small", "value");

    let mut slow: Vec<_> = (0..100).map(|_| server.client()).collect();
    slow.iter_mut().for_each(|slow| slow.send(&Client::encode("GET", "/large", &[])).unwrap());
    assert_eq!(client.get("small").unwrap(), b"value");
    // Each is answered or told to come back, and none is told that the key is missing.
    let statuses: Vec<_> =
        slow.iter_mut().map(|slow| slow.receive_head().unwrap().status).collect();
    assert!(statuses.contains(&200) && statuses.iter().all(|status| [200, 429].contains(status)));

    eventually("the stalled readers are dropped", || server.metric("ragfs_download_bytes") == 0);
    assert!(client.get("large") == Some(large));
    assert!(server.process.peak_memory() < 200 << 20, "{}", server.process.peak_memory());
}

fn a_slow_but_steady_reader_gets_all_of_its_reply(shell: Shell) {
    let site = Site::new(shell, "server.request_limits.body_timeout_ms = 2000");
    let server = site.start();
    server.client().put("large", vec![1; 8 << 20]);
    let mut socket = TcpStream::connect(server.data).unwrap();
    socket.write_all(b"GET /large HTTP/1.0\r\n\r\n").unwrap();
    for _ in 0..70 {
        socket.read_exact(&mut [0; 16_000]).unwrap();
        thread::sleep(std::time::Duration::from_millis(50));
    }
    assert!(socket.read_to_end(&mut Vec::new()).unwrap() + 70 * 16_000 > 8 << 20);
}

fn no_thread_hoards_the_memory_of_large_values(shell: Shell) {
    let site = Site::new(shell, "server.threads = 8\nstorage.memory_capacity = '16 MiB'");
    let server = site.start();
    let mut clients: Vec<_> = (0..8).map(|_| server.client()).collect();
    for len in [16 << 20, 15 << 20] {
        for client in &mut clients {
            client.put("large", vec![1; len]);
            assert_eq!(client.get("large").unwrap().len(), len);
        }
    }
    assert!(server.process.peak_memory() < 100 << 20, "{}", server.process.peak_memory());
}
